//! What a processor itself reports: the `pagefaults`, `cpupower` and `pmcsamples` tables.

use xparq_etl::kernel::memory::PageFault;
use xparq_etl::kernel::power::PowerChange;

use super::{Naming, Occasion};
use crate::catalog::sampling::Counter;
use crate::ids::FrameRef;
use crate::store::Columns;

pub type FaultRow = (Occasion, FrameRef, PageFault);
pub type PowerRow = (Occasion, PowerChange);
/// With the counter's number, and its setting if the trace states it.
pub type CounterRow = (Occasion, FrameRef, u16, Option<Counter>);

pub fn fault_columns(rows: &[FaultRow], naming: &Naming) -> Columns {
    Columns::of(rows)
        .interned("kind", |(.., fault)| Some(fault.kind))
        .address("address", |(.., fault)| Some(fault.address))
        .id("frame_id", |(_, frame, _)| naming.frames.get(Some(*frame)))
        .finish()
        .and(naming.occasion_columns(rows, |row| &row.0))
}

pub fn power_columns(rows: &[PowerRow], naming: &Naming) -> Columns {
    Columns::of(rows)
        .interned("kind", |(_, change)| Some(change.kind))
        .int64("state", |(_, change)| Some(change.state.into()))
        .int64("old_state", |(_, change)| change.old_state.map(i64::from))
        .finish()
        .and(naming.occasion_columns(rows, |row| &row.0))
}

pub fn counter_columns(rows: &[CounterRow], naming: &Naming) -> Columns {
    Columns::of(rows)
        .int32("source", |(.., source, _)| Some((*source).into()))
        .interned("counter", |(.., counter)| counter.as_ref()?.name.as_deref())
        .int64("event_count", |(.., counter)| Some(counter.as_ref()?.interval.into()))
        .id("frame_id", |(_, frame, ..)| naming.frames.get(Some(*frame)))
        .finish()
        .and(naming.occasion_columns(rows, |row| &row.0))
}
