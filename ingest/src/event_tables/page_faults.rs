//! The `pagefaults` table.

use xparq_etl::kernel::memory::PageFault;
use xparq_etl::{Record, TraceClock};
use xparq_schema::{PAGEFAULTS, Table};

use super::decoder::{ColumnLookups, RowContext, RowInput, TableDecoder};
use crate::ids::FrameRef;
use crate::store::Columns;

#[derive(Default)]
pub struct PageFaultRows(Vec<(RowContext, FrameRef, PageFault)>);

impl TableDecoder for PageFaultRows {
    const TABLE: &'static Table = &PAGEFAULTS;
    type Payload<'a> = PageFault;
    type Carried = ();

    fn parse<'a>(record: &Record<'a>, _: &TraceClock) -> Option<Self::Payload<'a>> {
        PageFault::parse(record)
    }

    fn add(&mut self, fault: PageFault, input: RowInput) {
        self.0.push((input.context, (input.frame_at)(fault.instruction), fault));
    }

    fn columns(&self, lookups: &ColumnLookups) -> Columns {
        Columns::of(&self.0)
            .interned("kind", |(.., fault)| Some(fault.kind))
            .address("address", |(.., fault)| Some(fault.address))
            .id("frame_id", |(_, frame, _)| lookups.frames.get(Some(*frame)))
            .finish()
            .and(lookups.context_columns(&self.0, |row| &row.0))
    }
}
