//! Converts a chain's segments to Arrow record batches.

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, BooleanArray, Int32Array, Int64Array, ListArray, RecordBatch, StringViewArray,
};
use datafusion::arrow::datatypes::{Field, Int32Type, Schema, SchemaRef};

use super::inputs::ChainSample;
use super::merge::MergedSegments;
use super::walk::{Segment, SegmentState};
use crate::computed_table::BATCH_ROWS;
use crate::error::Result;

pub fn schema() -> SchemaRef {
    let fields = columns("", 0, &[], &[]).map(|(name, array)| Field::new(name, array.data_type().clone(), true));
    Arc::new(Schema::new(fields.to_vec()))
}

/// The segments are numbered from `first_number`. `paths` are the files that the switches name by their index.
pub fn batches<'a>(
    trace_id: &str,
    first_number: usize,
    mut rows: impl Iterator<Item = MergedSegments<'a>>,
    paths: &[String],
) -> Result<Vec<RecordBatch>> {
    let next_rows = || Some(rows.by_ref().take(BATCH_ROWS).collect::<Vec<_>>()).filter(|rows| !rows.is_empty());
    let batch = |rows: Vec<MergedSegments>| {
        Ok(RecordBatch::try_new(
            schema(),
            columns(trace_id, first_number, &rows, paths).map(|(_, array)| array).to_vec(),
        )?)
    };
    std::iter::from_fn(next_rows).map(batch).collect()
}

fn columns(
    trace_id: &str,
    first_number: usize,
    rows: &[MergedSegments],
    paths: &[String],
) -> [(&'static str, ArrayRef); 17] {
    fn texts<'a>(values: impl Iterator<Item = Option<&'a str>>) -> ArrayRef {
        Arc::new(values.collect::<StringViewArray>())
    }
    let segments = || rows.iter().map(|row| &row.first);
    let numbers = |get: &dyn Fn(&MergedSegments) -> i64| -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(rows.iter().map(get)))
    };
    let ids = |get: fn(&Segment) -> Option<i32>| -> ArrayRef { Arc::new(segments().map(get).collect::<Int32Array>()) };
    let sampled = |get: fn(&ChainSample) -> Option<i32>| -> ArrayRef {
        Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(
            rows.iter().map(|row| Some(row.samples.iter().copied().map(get))),
        ))
    };
    let path = |segment: &Segment| {
        Some(paths[segment.switch?.file.filter(|_| segment.state != SegmentState::Ready)? as usize].as_str())
    };
    [
        ("trace_id", texts(rows.iter().map(|_| Some(trace_id)))),
        ("segment", numbers(&|row| (first_number + row.position) as i64)),
        ("start_ns", numbers(&|row| row.first.interval.from_ns)),
        ("end_ns", numbers(&|row| row.first.interval.until_ns)),
        ("state", texts(segments().map(|segment| Some(segment.state.name())))),
        ("level", numbers(&|row| row.first.interval.level.into())),
        ("thread_key", ids(|segment| Some(segment.interval.thread))),
        ("wait_reason", texts(segments().map(|segment| Some(segment.switch?.reason.as_ref()?.as_str())))),
        ("readying_thread_key", ids(|segment| segment.switch?.waker)),
        ("readied_by_dpc", Arc::new(segments().map(|segment| segment.switch?.by_dpc).collect::<BooleanArray>())),
        ("stack_id", ids(|segment| segment.interval.stack)),
        ("ready_stack_id", ids(|segment| segment.switch?.ready_stack)),
        ("path", texts(segments().map(path))),
        ("sample_frame_ids", sampled(|sample| sample.frame)),
        ("sample_stack_ids", sampled(|sample| sample.stack)),
        ("duration_ns", numbers(&|row| row.duration_ns)),
        ("segments", numbers(&|row| row.count)),
    ]
}
