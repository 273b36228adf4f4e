//! The functions `overlap_ns`, `bucket_of` and `buckets`, which timelines call for every event.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Int64Array, Int64Builder, ListBuilder};
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::common::exec_err;
use datafusion::error::Result;
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

/// More than this many buckets for one interval means that the width is in the wrong unit.
const MAX_BUCKETS: i64 = 10_000_000;

pub fn time_functions() -> [ScalarUDF; 3] {
    [(Formula::Overlap, 4), (Formula::BucketOf, 3), (Formula::Buckets, 4)]
        .map(|(formula, arity)| TimeFunction(formula, Signature::any(arity, Volatility::Immutable)).into())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Formula {
    Overlap,
    BucketOf,
    Buckets,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct TimeFunction(Formula, Signature);

impl ScalarUDFImpl for TimeFunction {
    fn name(&self) -> &str {
        match self.0 {
            Formula::Overlap => "overlap_ns",
            Formula::BucketOf => "bucket_of",
            Formula::Buckets => "buckets",
        }
    }

    fn signature(&self) -> &Signature {
        &self.1
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(if self.0 == Formula::Buckets { DataType::new_list(DataType::Int64, true) } else { DataType::Int64 })
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        // Arguments of any numeric type are accepted, so that a second can be written as 1e9.
        let integers = |argument: &ColumnarValue| {
            Ok(argument
                .cast_to(&DataType::Int64, None)?
                .into_array(call.number_rows)?
                .as_primitive::<Int64Type>()
                .clone())
        };
        let columns: Vec<Int64Array> = call.args.iter().map(integers).collect::<Result<_>>()?;
        let widths = columns.iter().rev().nth(1).filter(|_| self.0 != Formula::Overlap);
        if widths.into_iter().flatten().flatten().any(|width_ns| width_ns <= 0) {
            return exec_err!("{} takes a width above 0", self.name());
        }
        let result: ArrayRef = match (self.0, &columns[..]) {
            (Formula::Overlap, [starts, ends, froms, untils]) => {
                let rows = starts.iter().zip(ends).zip(froms.iter().zip(untils));
                Arc::new(
                    rows.map(|((start, end), (from, until))| Some(overlap_ns(start?, end?, from, until)))
                        .collect::<Int64Array>(),
                )
            }
            (Formula::BucketOf, [times, widths, origins]) => {
                let rows = times.iter().zip(widths).zip(origins);
                Arc::new(
                    rows.map(|((time, width), origin)| Some(bucket_of(time?, width?, origin?))).collect::<Int64Array>(),
                )
            }
            (Formula::Buckets, [starts, ends, widths, origins]) => buckets(starts, ends, widths, origins)?,
            _ => return exec_err!("{} has the wrong number of arguments", self.name()),
        };
        Ok(ColumnarValue::Array(result))
    }
}

fn overlap_ns(start_ns: i64, end_ns: i64, from_ns: Option<i64>, until_ns: Option<i64>) -> i64 {
    end_ns.min(until_ns.unwrap_or(i64::MAX)).saturating_sub(start_ns.max(from_ns.unwrap_or(i64::MIN))).max(0)
}

/// Returns the start of the bucket that holds `ts_ns`. It rounds down even before the origin, where SQL's division
/// would round up.
fn bucket_of(ts_ns: i64, width_ns: i64, origin_ns: i64) -> i64 {
    ts_ns.wrapping_sub(ts_ns.wrapping_sub(origin_ns).rem_euclid(width_ns))
}

fn buckets(starts: &Int64Array, ends: &Int64Array, widths: &Int64Array, origins: &Int64Array) -> Result<ArrayRef> {
    let mut lists = ListBuilder::with_capacity(Int64Builder::with_capacity(starts.len()), starts.len());
    for row in starts.iter().zip(ends).zip(widths.iter().zip(origins)) {
        let ((Some(start_ns), Some(end_ns)), (Some(width_ns), Some(origin_ns))) = row else {
            lists.append(false);
            continue;
        };
        if end_ns.saturating_sub(start_ns) > width_ns.saturating_mul(MAX_BUCKETS) {
            return exec_err!(
                "an interval of {} ns makes more than {MAX_BUCKETS} buckets of {width_ns} ns",
                end_ns.abs_diff(start_ns)
            );
        }
        let later = |bucket_ns: &i64| bucket_ns.checked_add(width_ns).filter(|&next_ns| next_ns < end_ns);
        for bucket_ns in std::iter::successors(Some(bucket_of(start_ns, width_ns, origin_ns)), later) {
            lists.values().append_value(bucket_ns);
        }
        lists.append(true);
    }
    Ok(Arc::new(lists.finish()))
}
