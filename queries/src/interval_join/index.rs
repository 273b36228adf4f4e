//! Finds the rows of one side of a join whose intervals overlap a given one.

use std::ops::Range;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::arrow::row::{RowConverter, Rows, SortField};
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExprRef;
use foldhash::HashMap;

/// What the rows of one side are matched by. A single time is an interval whose start is its end.
#[derive(Debug)]
pub struct IntervalKeys {
    pub equal: Vec<PhysicalExprRef>,
    pub start: PhysicalExprRef,
    pub end: PhysicalExprRef,
    /// Whether a NULL start or end leaves that side open. Otherwise the row matches nothing.
    pub null_is_open: bool,
}

/// The keys and intervals of a batch's rows.
pub struct KeyedRows {
    /// It is `None` if the join has no equal keys.
    keys: Option<Rows>,
    /// Each row's start and end, both included, or `None` if a NULL keeps it from matching.
    intervals: Vec<Option<(i64, i64)>>,
}

impl IntervalKeys {
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<KeyedRows> {
        let values = |expr: &PhysicalExprRef| expr.evaluate(batch)?.into_array(batch.num_rows());
        let starts = cast(&values(&self.start)?, &DataType::Int64)?;
        let ends = cast(&values(&self.end)?, &DataType::Int64)?;
        let open = |limit: i64| self.null_is_open.then_some(limit);
        let mut intervals: Vec<_> = (starts.as_primitive::<Int64Type>().iter())
            .zip(ends.as_primitive::<Int64Type>())
            .map(|(start, end)| start.or(open(i64::MIN)).zip(end.or(open(i64::MAX))))
            .collect();
        let keys: Vec<ArrayRef> = self.equal.iter().map(values).collect::<Result<_>>()?;
        for nulls in keys.iter().filter_map(|key| key.logical_nulls()) {
            intervals
                .iter_mut()
                .zip(&nulls)
                .filter(|(_, is_valid)| !is_valid)
                .for_each(|(interval, _)| *interval = None);
        }
        let converter = RowConverter::new(keys.iter().map(|key| SortField::new(key.data_type().clone())).collect())?;
        let keys = (!keys.is_empty()).then(|| converter.convert_columns(&keys)).transpose()?;
        Ok(KeyedRows { keys, intervals })
    }
}

impl KeyedRows {
    fn key(&self, row: usize) -> &[u8] {
        self.keys.as_ref().map_or(&[], |keys| keys.row(row).data())
    }
}

struct IndexedInterval {
    start: i64,
    end: i64,
    row: u32,
    /// How many of its key's intervals lie at or before the nearest earlier one that ends later. A backward search
    /// that finds this one to end too early goes on from there.
    next_candidates: u32,
}

/// Each key's intervals, sorted by start.
#[derive(Default)]
pub struct IntervalIndex(HashMap<Box<[u8]>, Vec<IndexedInterval>>);

impl IntervalIndex {
    /// Adds the rows of a batch, under the numbers `rows`. Call [`Self::finish`] after the last.
    pub fn add(&mut self, keyed: &KeyedRows, rows: Range<u32>) {
        for (index, row) in rows.enumerate() {
            let Some((start, end)) = keyed.intervals[index] else { continue };
            let interval = IndexedInterval { start, end, row, next_candidates: 0 };
            match self.0.get_mut(keyed.key(index)) {
                Some(intervals) => intervals.push(interval),
                None => drop(self.0.insert(keyed.key(index).into(), vec![interval])),
            }
        }
    }

    pub fn finish(&mut self) {
        for intervals in self.0.values_mut() {
            intervals.sort_by_key(|interval| interval.start);
            for index in 0..intervals.len() {
                let mut count = index;
                while count > 0 && intervals[count - 1].end <= intervals[index].end {
                    count = intervals[count - 1].next_candidates as usize;
                }
                intervals[index].next_candidates = count as u32;
            }
        }
    }

    /// Appends the numbers of the rows that have the key of `row` in `probe`, and overlap or touch its interval.
    pub fn find(&self, probe: &KeyedRows, row: usize, found: &mut Vec<u32>) {
        let Some(((start, end), intervals)) = probe.intervals[row].zip(self.0.get(probe.key(row))) else { return };
        let mut count = intervals.partition_point(|interval| interval.start <= end);
        while let Some(interval) = intervals[..count].last() {
            if interval.end >= start {
                found.push(interval.row);
                count -= 1;
            } else {
                count = interval.next_candidates as usize;
            }
        }
    }
}
