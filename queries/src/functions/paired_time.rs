//! The window function `paired_time(ts_ns, is_start, is_stop, pid, tid)`, which pairs the starts and stops of regions.
//!
//! Over rows in time order, it gives each start the time of its stop, and each stop that of its start. Rows are paired
//! within their thread first, then within their process, and then across processes. Nested regions pair from the inside
//! out. A row that is both a start and a stop pairs with the next such row, and gets that row's time.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Int64Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Int64Type};
use datafusion::common::exec_err;
use datafusion::error::Result;
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{PartitionEvaluator, Signature, Volatility, WindowUDF, WindowUDFImpl};
use foldhash::{HashMap, HashSet};

pub fn paired_time() -> WindowUDF {
    PairedTime(Signature::any(5, Volatility::Immutable)).into()
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct PairedTime(Signature);

impl WindowUDFImpl for PairedTime {
    fn name(&self) -> &str {
        "paired_time"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn partition_evaluator(&self, _: PartitionEvaluatorArgs) -> Result<Box<dyn PartitionEvaluator>> {
        Ok(Box::new(self.clone()))
    }

    fn field(&self, arguments: WindowUDFFieldArgs) -> Result<FieldRef> {
        Ok(Arc::new(Field::new(arguments.name(), DataType::Int64, true)))
    }
}

impl PartitionEvaluator for PairedTime {
    fn evaluate_all(&mut self, arguments: &[ArrayRef], row_count: usize) -> Result<ArrayRef> {
        let numbers =
            |array: &ArrayRef| Ok(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().iter().collect());
        let columns: Vec<Vec<Option<i64>>> = arguments.iter().map(numbers).collect::<Result<_>>()?;
        let [times, starts, stops, pids, tids] = &columns[..] else {
            return exec_err!("write paired_time(ts_ns, is_start, is_stop, pid, tid)");
        };
        let end = |row: usize| RegionEnd {
            ts_ns: times[row],
            is_start: starts[row] == Some(1) && times[row].is_some(),
            is_stop: stops[row] == Some(1) && times[row].is_some(),
            thread: (pids[row], tids[row]),
        };
        let ends: Vec<RegionEnd> = (0..row_count).map(end).collect();
        Ok(Arc::new(partners(&ends).into_iter().map(|partner| ends[partner?].ts_ns).collect::<Int64Array>()))
    }
}

/// The pid and tid within which rows are paired. A mark has neither.
type PairingKey = (Option<i64>, Option<i64>);

struct RegionEnd {
    ts_ns: Option<i64>,
    is_start: bool,
    is_stop: bool,
    thread: PairingKey,
}

/// Returns the index in `ends` of each end's partner, or `None` for an end that has no partner.
fn partners(ends: &[RegionEnd]) -> Vec<Option<usize>> {
    let mut partners = vec![None; ends.len()];
    let mut is_paired = vec![false; ends.len()];
    let mut self_contained: HashSet<PairingKey> = HashSet::default();
    let key_functions: [fn(PairingKey) -> PairingKey; 3] = [|thread| thread, |(pid, _)| (pid, None), |_| (None, None)];
    for (pass, key_of) in key_functions.into_iter().enumerate() {
        let mut by_key: HashMap<PairingKey, Vec<usize>> = HashMap::default();
        for row in (0..ends.len()).filter(|&row| !is_paired[row]) {
            by_key.entry(key_of(ends[row].thread)).or_default().push(row);
        }
        let mut pairs = Vec::new();
        for rows in by_key.values() {
            let (series, others): (Vec<usize>, Vec<usize>) =
                rows.iter().partition(|&&row| ends[row].is_start && ends[row].is_stop);
            pairs.extend(series.windows(2).map(|pair| (pair[0], pair[1])));
            // If two threads both start and stop their own regions, their leftover ends come from lost events, and must
            // not be paired with each other.
            pairs.extend(nested_pairs(ends, &others, |row| self_contained.contains(&ends[row].thread)));
        }
        for (start, stop) in pairs {
            partners[start] = Some(stop);
            if !ends[stop].is_start {
                partners[stop] = Some(start);
            }
            (is_paired[start], is_paired[stop]) = (true, true);
            if pass == 0 {
                self_contained.insert(ends[start].thread);
            }
        }
    }
    partners
}

/// Gives each stop the latest open start, but never pairs two ends that are both `self_contained`.
fn nested_pairs(ends: &[RegionEnd], rows: &[usize], self_contained: impl Fn(usize) -> bool) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    let mut open = Vec::new();
    let mut open_self_contained = Vec::new();
    for tick in rows.chunk_by(|&a, &b| ends[a].ts_ns == ends[b].ts_ns) {
        // Stops first close the regions that began before this timestamp, so that one region can end just as the next
        // starts.
        let mut stops: Vec<usize> = tick.iter().copied().filter(|&row| ends[row].is_stop).collect();
        for starts in [&[], tick] {
            for &start in starts.iter().filter(|&&row| ends[row].is_start) {
                if self_contained(start) { &mut open_self_contained } else { &mut open }.push(start);
            }
            stops.retain(|&stop| {
                let takes_self_contained = !self_contained(stop) && open_self_contained.last() > open.last();
                let start = if takes_self_contained { open_self_contained.pop() } else { open.pop() };
                pairs.extend(start.map(|start| (start, stop)));
                start.is_none()
            });
        }
    }
    pairs
}
