//! The traces that a report covers, each with its range and its group.

use std::collections::BTreeMap;

use super::needs::names;
use super::{Moment, ReportOptions};
use crate::Trace;
use crate::error::{Error, Result};
use crate::sql_text::{quote, quote_name};

pub struct Member<'a> {
    pub trace: &'a Trace,
    pub from_ns: i64,
    pub until_ns: i64,
    group: usize,
}

pub struct Scope<'a> {
    pub members: Vec<Member<'a>>,
    /// The keys of `--by tag:KEY`. Without any, each trace is a group of its own.
    tags: Vec<&'a str>,
    pub group_count: usize,
}

impl<'a> Scope<'a> {
    pub fn new(traces: Vec<&'a Trace>, options: &'a ReportOptions, warnings: &mut Vec<String>) -> Result<Self> {
        let traces = with_the_marks(traces, options, warnings)?;
        let tags: Vec<&str> = options.by.iter().filter_map(|name| name.strip_prefix("tag:")).collect();
        if let Some(unknown) = tags.iter().find(|key| !traces.iter().any(|trace| trace.tags.contains_key(**key))) {
            return Err(Error::new(format!("no chosen trace has the tag '{unknown}'; `xparq ls` lists the tags")));
        }
        if !tags.is_empty() && options.by.iter().any(|name| name == "process" || name == "thread") {
            warnings.push("process and thread are lifetimes, so each trace keeps rows of its own; process_name adds up over a group".to_owned());
        }
        let values = |trace: &'a Trace| tags.iter().map(|key| trace.tags.get(*key)).collect::<Vec<_>>();
        let groups: BTreeMap<_, _> = traces.iter().map(|trace| (values(trace), ())).collect();
        let (mut members, mut overreached) = (Vec::new(), Vec::new());
        for (number, &trace) in traces.iter().enumerate() {
            let (from_ns, until_ns) = match &options.range {
                Some((from, until)) => range_in(trace, from, until)?,
                None => (trace.begin_ns, trace.end_ns),
            };
            let logged_ns = until_ns.min(trace.end_ns) - from_ns.max(trace.begin_ns);
            if logged_ns < (until_ns - from_ns) / 100 * 99 {
                overreached.push(trace);
            }
            let group = if tags.is_empty() { number } else { groups.range(..values(trace)).count() };
            members.push(Member { trace, from_ns, until_ns, group });
        }
        if let Some(first) = overreached.first() {
            warnings.push(format!(
                "the range reaches beyond what was logged in {} ({}s to {}s), and percentages are of the whole range; \
                 `start` and `end` name a trace's own limits",
                names(&overreached),
                first.begin_ns as f64 / 1e9,
                first.end_ns as f64 / 1e9,
            ));
        }
        Ok(Self { group_count: if tags.is_empty() { traces.len() } else { groups.len() }, members, tags })
    }

    /// The columns that name a row's trace or group.
    pub fn labels(&self) -> Vec<String> {
        match &self.tags[..] {
            [] => vec!["trace_id".to_owned(), "trace_name".to_owned()],
            tags => tags.iter().map(|key| quote_name(&format!("tag:{key}"))).chain(["traces".to_owned()]).collect(),
        }
    }

    /// The `scope` table. `range_ns` and `capacity_ns` are summed over the trace's group.
    pub fn table(&self) -> String {
        let mut totals = vec![(0, 0, 0); self.group_count];
        for Member { trace, from_ns, until_ns, group } in &self.members {
            let (count, range_ns, capacity_ns) = &mut totals[*group];
            *count += 1;
            *range_ns += i128::from(until_ns - from_ns);
            *capacity_ns += i128::from(until_ns - from_ns) * i128::from(trace.cpu_count);
        }
        let row = |(number, Member { trace, from_ns, until_ns, group }): (usize, &Member)| {
            let (count, range_ns, capacity_ns) = totals[*group];
            let tag = |key: &&str| {
                format!(", {}", trace.tags.get(*key).map_or("CAST(NULL AS VARCHAR)".to_owned(), |value| quote(value)))
            };
            let (id, name, tags) =
                (quote(&trace.id), quote(&trace.name), self.tags.iter().map(tag).collect::<String>());
            format!(
                "({id}, {name}, {number}, {group}, {count}, {from_ns}, {until_ns}, {}, {range_ns}e0, {capacity_ns}e0{tags})",
                trace.cpu_count
            )
        };
        let rows: Vec<String> = self.members.iter().enumerate().map(row).collect();
        let tags: String = self.labels()[..self.tags.len()].iter().map(|label| format!(", {label}")).collect();
        format!(
            "scope (trace_id, trace_name, trace_number, group_number, traces, from_ns, until_ns, cpu_count, range_ns, capacity_ns{tags}) AS (\n  VALUES {}\n)",
            rows.join(",\n    ")
        )
    }

    /// A value that each trace has, as an expression over `trace_id`. Where all traces agree it is
    /// a constant, which lets a scan skip the row groups outside a range.
    pub fn per_trace(&self, value: impl Fn(&Member) -> i64) -> String {
        match &self.members[..] {
            [first, rest @ ..] if rest.iter().all(|member| value(member) == value(first)) => value(first).to_string(),
            members => {
                let cases =
                    members.iter().map(|member| format!(" WHEN {} THEN {}", quote(&member.trace.id), value(member)));
                format!("(CASE trace_id{} END)", cases.collect::<String>())
            }
        }
    }
}

/// Leaves out the traces that lack a mark of the range, unless all do: that is an error later.
fn with_the_marks<'a>(
    traces: Vec<&'a Trace>,
    options: &ReportOptions,
    warnings: &mut Vec<String>,
) -> Result<Vec<&'a Trace>> {
    let moments = options.range.iter().flat_map(|(from, until)| [from, until]);
    let labels =
        moments.filter_map(|moment| if let Moment::Mark(label) = moment { Some(label.as_str()) } else { None });
    let labels: Vec<&str> = labels.filter(|label| !["start", "end"].contains(label)).collect();
    let (mut having, mut lacking) = (Vec::new(), Vec::new());
    for &trace in traces.iter().filter(|_| !labels.is_empty()) {
        let marks = trace.marks()?;
        let has_all = labels.iter().all(|label| marks.iter().any(|mark| mark.0 == *label));
        if has_all { &mut having } else { &mut lacking }.push(trace);
    }
    if having.is_empty() || lacking.is_empty() {
        return Ok(traces);
    }
    warnings.push(format!("left out: no mark '{}' in {}", labels.join("' or '"), names(&lacking)));
    Ok(having)
}

fn range_in(trace: &Trace, from: &Moment, until: &Moment) -> Result<(i64, i64)> {
    let from_ns = resolve(trace, from, i64::MIN)?;
    let until_ns = resolve(trace, until, from_ns)?;
    if from_ns < until_ns {
        return Ok((from_ns, until_ns));
    }
    let message = format!(
        "the range must end after it starts, but runs from {}s to {}s",
        from_ns as f64 / 1e9,
        until_ns as f64 / 1e9
    );
    Err(match (from, until) {
        (Moment::Nanoseconds(_), Moment::Nanoseconds(_)) => Error::usage(message),
        _ => Error::new(format!("{}: {message}", trace.name)),
    })
}

/// Of several marks with one label, the first after `after_ns`.
fn resolve(trace: &Trace, moment: &Moment, after_ns: i64) -> Result<i64> {
    let label = match moment {
        Moment::Nanoseconds(ns) => return Ok(*ns),
        Moment::Mark(label) => label,
    };
    let marks = trace.marks()?;
    let mut times = marks.iter().filter(|mark| mark.0 == *label).map(|mark| mark.1);
    match (times.clone().find(|&ts_ns| ts_ns > after_ns).or(times.next()), label.as_str()) {
        (Some(ts_ns), _) => Ok(ts_ns),
        (None, "start") => Ok(trace.begin_ns),
        // The range leaves its end out, and the last event is at `end_ns`.
        (None, "end") => Ok(trace.end_ns + 1),
        (None, _) if label.parse::<f64>().is_ok() => {
            Err(Error::usage(format!("'{label}' is no time: write it as in 1.5s, 200ms or 30us")))
        }
        (None, _) => {
            let labels: Vec<String> = marks.iter().take(10).map(|mark| format!("'{}'", mark.0)).collect();
            let known = if labels.is_empty() {
                "it has no marks".to_owned()
            } else {
                format!("its marks include {}", labels.join(", "))
            };
            Err(Error::new(format!("'{label}' is neither a time such as 1.5s nor a mark in {}; {known}", trace.name)))
        }
    }
}
