//! The `pmcsamples` table.

use xparq_etl::kernel::sample::CounterSample;
use xparq_etl::{NO_ID, Record, TraceClock};
use xparq_schema::{PMCSAMPLES, Table};

use super::decoder::{ColumnLookups, RowContext, RowInput, SurveyedRecord, TableDecoder};
use crate::catalog::sampling::Counter;
use crate::ids::FrameRef;
use crate::store::Columns;

struct CounterRow {
    context: RowContext,
    frame: FrameRef,
    source: u16,
    /// The counter's setting, or `None` if the trace does not state it.
    counter: Option<Counter>,
}

#[derive(Default)]
pub struct CounterRows(Vec<CounterRow>);

impl TableDecoder for CounterRows {
    const TABLE: &'static Table = &PMCSAMPLES;
    type Payload<'a> = CounterSample;
    type Carried = ();

    fn parse<'a>(record: &Record<'a>, _: &TraceClock) -> Option<Self::Payload<'a>> {
        CounterSample::parse(record)
    }

    fn sampled(record: &Record) -> Option<(u32, u64)> {
        CounterSample::parse(record).map(|sample| (sample.tid, sample.address))
    }

    fn survey(sample: &CounterSample, record: &mut SurveyedRecord) {
        record.ids = Some((sample.tid, NO_ID));
    }

    fn add(&mut self, sample: CounterSample, RowInput { context, catalog, frame_at }: RowInput) {
        let counter = catalog.sampling.counter_at(sample.source, context.ts_ns);
        self.0.push(CounterRow { context, frame: frame_at(sample.address), source: sample.source, counter });
    }

    fn columns(&self, lookups: &ColumnLookups) -> Columns {
        Columns::of(&self.0)
            .int32("source", |row| Some(row.source.into()))
            .interned("counter", |row| row.counter.as_ref()?.name.as_deref())
            .int64("event_count", |row| Some(row.counter.as_ref()?.interval.into()))
            .id("frame_id", |row| lookups.frames.get(Some(row.frame)))
            .finish()
            .and(lookups.context_columns(&self.0, |row| &row.context))
    }
}
