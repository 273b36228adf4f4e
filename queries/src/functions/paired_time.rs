//! The window function `paired_time(ts_ns, is_start, is_stop, pid, tid)`, which pairs the starts and stops of regions.
//!
//! Over rows in time order, it gives each start the time of its stop, and each stop that of its start.
//! Ends pair on their thread first, then in their process, and then anywhere; each time the innermost
//! first. A row that is both a start and a stop pairs with the next such row, and gets that row's time.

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

/// A pid and a tid. A mark has neither.
type Lane = (Option<i64>, Option<i64>);

struct RegionEnd {
    ts_ns: Option<i64>,
    is_start: bool,
    is_stop: bool,
    thread: Lane,
}

/// Each end's partner, by its place in `ends`.
fn partners(ends: &[RegionEnd]) -> Vec<Option<usize>> {
    let mut partners = vec![None; ends.len()];
    let mut is_paired = vec![false; ends.len()];
    let mut self_contained: HashSet<Lane> = HashSet::default();
    let lanes: [fn(Lane) -> Lane; 3] = [|thread| thread, |(pid, _)| (pid, None), |_| (None, None)];
    for (pass, lane_of) in lanes.into_iter().enumerate() {
        let mut by_lane: HashMap<Lane, Vec<usize>> = HashMap::default();
        for row in (0..ends.len()).filter(|&row| !is_paired[row]) {
            by_lane.entry(lane_of(ends[row].thread)).or_default().push(row);
        }
        let mut pairs = Vec::new();
        for rows in by_lane.values() {
            let (series, others): (Vec<usize>, Vec<usize>) =
                rows.iter().partition(|&&row| ends[row].is_start && ends[row].is_stop);
            pairs.extend(series.windows(2).map(|pair| (pair[0], pair[1])));
            // Two threads that pair their own ends have lost one each; they do not share a region.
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
    let (mut pairs, mut open, mut open_self_contained) = (Vec::new(), Vec::new(), Vec::new());
    for tick in rows.chunk_by(|&a, &b| ends[a].ts_ns == ends[b].ts_ns) {
        // A tick's stops first close what began before it, so that regions can follow each other at once.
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
