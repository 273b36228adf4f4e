//! Converts a chain's segments to Arrow record batches.

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, BooleanArray, Int32Array, Int64Array, ListArray, RecordBatch, StringViewArray,
};
use datafusion::arrow::datatypes::{Int32Type, SchemaRef};
use datafusion::error::DataFusionError;

use super::inputs::{ChainSample, SamplesByThread};
use super::walk::{Segment, SegmentState};
use crate::error::Result;

const SEGMENTS_PER_BATCH: usize = 8192;

pub fn schema() -> SchemaRef {
    let columns = columns("", 0, &[], &[], &SamplesByThread::default());
    let fields =
        columns.map(|(name, array)| datafusion::arrow::datatypes::Field::new(name, array.data_type().clone(), true));
    Arc::new(datafusion::arrow::datatypes::Schema::new(fields.to_vec()))
}

/// The segments are numbered from `first_number`. `paths` are the files that the switches name by their index.
pub fn batches(
    trace_id: &str,
    first_number: usize,
    chain: &[Segment],
    paths: &[String],
    samples: &SamplesByThread,
) -> Result<Vec<RecordBatch>> {
    let batch = |(index, segments)| {
        let columns = columns(trace_id, first_number + index * SEGMENTS_PER_BATCH, segments, paths, samples);
        Ok(RecordBatch::try_new(schema(), columns.map(|(_, array)| array).to_vec()).map_err(DataFusionError::from)?)
    };
    chain.chunks(SEGMENTS_PER_BATCH).enumerate().map(batch).collect()
}

fn samples_in<'a>(segment: &Segment, samples: &'a SamplesByThread) -> &'a [ChainSample] {
    let Some(samples) = samples.get(&segment.interval.thread).filter(|_| segment.state.may_run()) else { return &[] };
    let before = |ns: i64| samples.partition_point(|sample| sample.ts_ns < ns);
    &samples[before(segment.interval.from_ns)..before(segment.interval.until_ns)]
}

fn columns(
    trace_id: &str,
    first_number: usize,
    segments: &[Segment],
    paths: &[String],
    samples: &SamplesByThread,
) -> [(&'static str, ArrayRef); 15] {
    fn texts<'a>(values: impl Iterator<Item = Option<&'a str>>) -> ArrayRef {
        Arc::new(values.collect::<StringViewArray>())
    }
    let numbers =
        |get: fn(&Segment) -> i64| -> ArrayRef { Arc::new(Int64Array::from_iter_values(segments.iter().map(get))) };
    let ids =
        |get: fn(&Segment) -> Option<i32>| -> ArrayRef { Arc::new(segments.iter().map(get).collect::<Int32Array>()) };
    let sampled = |get: fn(&ChainSample) -> Option<i32>| -> ArrayRef {
        Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(
            segments.iter().map(|segment| Some(samples_in(segment, samples).iter().map(get))),
        ))
    };
    let path = |segment: &Segment| {
        Some(paths[segment.switch?.file.filter(|_| segment.state != SegmentState::Ready)?].as_str())
    };
    [
        ("trace_id", texts(segments.iter().map(|_| Some(trace_id)))),
        ("segment", Arc::new(Int64Array::from_iter_values((first_number as i64..).take(segments.len())))),
        ("start_ns", numbers(|segment| segment.interval.from_ns)),
        ("end_ns", numbers(|segment| segment.interval.until_ns)),
        ("state", texts(segments.iter().map(|segment| Some(segment.state.name())))),
        ("level", numbers(|segment| segment.interval.level as i64)),
        ("thread_key", ids(|segment| Some(segment.interval.thread))),
        ("wait_reason", texts(segments.iter().map(|segment| segment.switch?.reason.as_deref()))),
        ("readying_thread_key", ids(|segment| segment.switch?.waker)),
        ("readied_by_dpc", Arc::new(segments.iter().map(|segment| segment.switch?.by_dpc).collect::<BooleanArray>())),
        ("stack_id", ids(|segment| segment.interval.stack)),
        ("ready_stack_id", ids(|segment| segment.switch?.ready_stack)),
        ("path", texts(segments.iter().map(path))),
        ("sample_frame_ids", sampled(|sample| sample.frame)),
        ("sample_stack_ids", sampled(|sample| sample.stack)),
    ]
}
