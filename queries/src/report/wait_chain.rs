//! Walks a critical path backwards. In SQL each link would be another pass over all switches; here
//! the switches are read once, and each is visited at most once.

use std::collections::{HashMap, HashSet};

use datafusion::arrow::array::{Array, AsArray};
use datafusion::arrow::datatypes::Int64Type;

use super::scope::{Member, Scope};
use crate::Lake;
use crate::error::{Error, Result};
use crate::sql_text::quote;

/// A switch-in, with the wait before it.
#[derive(Clone)]
struct Switch {
    thread: i64,
    ts_ns: i64,
    left_ns: Option<i64>,
    ready_ns: Option<i64>,
    /// Never the bystander of a DPC.
    waker: Option<i64>,
    by_dpc: Option<bool>,
    stack: Option<i64>,
    ready_stack: Option<i64>,
    reason: Option<Box<str>>,
}

/// A stretch of a thread's time that is still to be explained.
#[derive(Clone, Copy)]
struct Stretch {
    thread: i64,
    from_ns: i64,
    until_ns: i64,
    level: usize,
    /// Where the thread was at `until_ns`.
    stack: Option<i64>,
}

struct Segment<'a> {
    stretch: Stretch,
    state: &'static str,
    /// The switch whose wait it is part of.
    switch: Option<&'a Switch>,
}

/// The chain of one wait in each trace, as a literal with a line for each segment. A chain can have
/// millions, and planning that many rows of VALUES would take far longer than the walk.
pub fn segments(
    lake: &Lake,
    scope: &Scope,
    who_filter: &str,
    at_ns: Option<i64>,
    warnings: &mut Vec<String>,
) -> Result<String> {
    let mut rows = Vec::new();
    for (trace_number, Member { trace, from_ns, until_ns, .. }) in scope.members.iter().enumerate() {
        let id = quote(&trace.id);
        let (start, end) = (format!("greatest(last_switch_out_ns, {from_ns})"), format!("least(ts_ns, {until_ns})"));
        let at = at_ns.map_or(String::new(), |at_ns| format!("AND last_switch_out_ns <= {at_ns} AND ts_ns > {at_ns}"));
        let longest = format!(
            "trace_id = {id} AND off_cpu_ns > 0 AND {start} < {end} AND {who_filter} {at} ORDER BY {end} - {start} DESC, ts_ns LIMIT 1"
        );
        let Some(wait) = read(lake, &longest)?.pop() else {
            warnings.push(format!(
                "{}: no wait matches; one that is open when the trace ends is in `report hangs`",
                trace.label
            ));
            continue;
        };
        // The walk starts at the wait's true end even if the range ends earlier: only there is the waker known to run.
        let (range_end_ns, from_ns, until_ns) =
            (*until_ns, wait.left_ns.unwrap_or(wait.ts_ns).max(*from_ns), wait.ts_ns);
        let overlapping = format!(
            "trace_id = {id} AND tid <> 0 AND coalesce(last_switch_out_ns, ready_ts_ns, ts_ns) <= {until_ns} AND coalesce(ts_ns + run_ns >= {from_ns}, true)"
        );
        let mut by_thread: HashMap<i64, Vec<Switch>> = HashMap::new();
        read(lake, &overlapping)?
            .into_iter()
            .for_each(|switch| by_thread.entry(switch.thread).or_default().push(switch));
        by_thread.values_mut().for_each(|switches| switches.sort_by_key(|switch| (switch.ts_ns, switch.left_ns)));
        let mut chain =
            walk(&by_thread, &wait, Stretch { thread: wait.thread, from_ns, until_ns, level: 0, stack: wait.stack });
        chain.retain_mut(|Segment { stretch, .. }| {
            stretch.until_ns = stretch.until_ns.min(range_end_ns);
            stretch.from_ns < stretch.until_ns
        });
        rows.extend(chain.iter().enumerate().map(|(number, segment)| segment.row(trace_number, number)));
    }
    if rows.is_empty() {
        return Err(Error::new(warnings.pop().unwrap_or_default()));
    }
    Ok(quote(&rows.join("\n")))
}

fn read(lake: &Lake, condition: &str) -> Result<Vec<Switch>> {
    let numbers = [
        "thread_key",
        "ts_ns",
        "last_switch_out_ns",
        "ready_ts_ns",
        "readying_thread_key",
        "readied_by_dpc",
        "stack_id",
        "ready_stack_id",
    ];
    let columns = numbers.map(|name| format!("CAST({name} AS BIGINT) AS {name}_")).join(", ");
    let mut switches = Vec::new();
    for batch in lake.query(&format!("SELECT {columns}, wait_reason FROM cswitch WHERE {condition}"))? {
        let batch = batch?;
        let numbers: [_; 8] = std::array::from_fn(|column| batch.column(column).as_primitive::<Int64Type>());
        switches.extend(batch.column(8).as_string_view().iter().enumerate().filter_map(|(row, reason)| {
            let [thread, ts_ns, left_ns, ready_ns, waker, by_dpc, stack, ready_stack] =
                numbers.map(|column| column.is_valid(row).then(|| column.value(row)));
            let (waker, by_dpc, reason) =
                (waker.filter(|_| by_dpc == Some(0)), by_dpc.map(|flag| flag != 0), reason.map(Box::from));
            Some(Switch {
                thread: thread?,
                ts_ns: ts_ns?,
                left_ns,
                ready_ns,
                waker,
                by_dpc,
                stack,
                ready_stack,
                reason,
            })
        }));
    }
    Ok(switches)
}

/// Segments in time order that cover `whole`, which lies in the wait before `first`.
fn walk<'a>(by_thread: &'a HashMap<i64, Vec<Switch>>, first: &'a Switch, whole: Stretch) -> Vec<Segment<'a>> {
    let (mut chain, mut pending, mut visited) = (Vec::new(), vec![whole], HashSet::new());
    let mut given = Some(first);
    while let Some(stretch) = pending.pop() {
        let part = |from_ns: i64, until_ns: i64| Stretch {
            from_ns: from_ns.max(stretch.from_ns),
            until_ns: until_ns.min(stretch.until_ns),
            ..stretch
        };
        let mut add = |stretch: Stretch, state, switch| {
            chain.extend((stretch.from_ns < stretch.until_ns).then_some(Segment { stretch, state, switch }))
        };
        if stretch.from_ns >= stretch.until_ns {
            continue;
        }
        let switches = by_thread.get(&stretch.thread).map_or(&[][..], Vec::as_slice);
        let earlier = switches[..switches.partition_point(|switch| switch.ts_ns <= stretch.until_ns)].iter().rev();
        // Within one tick two threads can seem to have woken each other.
        let mut unvisited = given
            .take()
            .into_iter()
            .chain(earlier)
            .filter(|switch| visited.insert((switch.thread, switch.ts_ns, switch.left_ns)));
        let Some(switch) = unvisited.next() else {
            add(Stretch { stack: None, ..stretch }, "Unknown", None);
            continue;
        };
        add(part(switch.ts_ns, i64::MAX), "Running", None);
        let (woken_ns, left_ns) = (switch.ready_ns.unwrap_or(switch.ts_ns), switch.left_ns.unwrap_or(i64::MIN));
        add(Stretch { stack: switch.stack, ..part(woken_ns, switch.ts_ns) }, "Ready", Some(switch));
        pending.push(Stretch { stack: switch.stack, ..part(i64::MIN, left_ns) });
        let waited = Stretch { stack: switch.stack, ..part(left_ns, woken_ns) };
        match (switch.waker, switch.left_ns, switch.ready_ns) {
            (Some(waker), ..) => {
                pending.push(Stretch { thread: waker, level: stretch.level + 1, stack: switch.ready_stack, ..waited })
            }
            (None, None, _) => add(waited, "Unknown", Some(switch)),
            (None, Some(_), None) => add(waited, "OffCpu", Some(switch)),
            (None, Some(_), Some(_)) => add(waited, "Waiting", Some(switch)),
        }
    }
    chain.sort_by_key(|segment| segment.stretch.from_ns);
    chain
}

impl Segment<'_> {
    /// The fields in the order in which wait-chain.sql reads them. What is unknown is empty.
    fn row(&self, trace_number: usize, number: usize) -> String {
        fn or_empty(value: Option<impl ToString>) -> String {
            value.map(|value| value.to_string()).unwrap_or_default()
        }
        let Stretch { thread, from_ns, until_ns, level, stack } = self.stretch;
        let details = [
            or_empty(self.switch.and_then(|switch| switch.reason.as_deref())),
            or_empty(self.switch.and_then(|switch| switch.waker)),
            or_empty(self.switch.and_then(|switch| switch.by_dpc)),
            or_empty(stack),
            or_empty(self.switch.and_then(|switch| switch.ready_stack)),
        ];
        format!("{trace_number},{number},{from_ns},{until_ns},{},{level},{thread},{}", self.state, details.join(","))
    }
}
