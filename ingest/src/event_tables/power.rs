//! The `cpupower` table.

use xparq_etl::kernel::power::PowerChange;
use xparq_etl::{Record, TraceClock};
use xparq_schema::{CPUPOWER, Table};

use super::decoder::{ColumnLookups, RowContext, RowInput, TableDecoder};
use crate::store::Columns;

#[derive(Default)]
pub struct PowerRows(Vec<(RowContext, PowerChange)>);

impl TableDecoder for PowerRows {
    const TABLE: &'static Table = &CPUPOWER;
    type Payload<'a> = PowerChange;
    type Carried = ();

    fn parse<'a>(record: &Record<'a>, _: &TraceClock) -> Option<Self::Payload<'a>> {
        PowerChange::parse(record)
    }

    fn add(&mut self, change: PowerChange, RowInput { context, .. }: RowInput) {
        self.0.extend(change.cpus(context.cpu).map(|cpu| (RowContext { cpu, ..context }, change)));
    }

    fn columns(&self, lookups: &ColumnLookups) -> Columns {
        Columns::of(&self.0)
            .interned("kind", |(_, change)| Some(change.kind))
            .int64("state", |(_, change)| Some(change.state.into()))
            .int64("old_state", |(_, change)| change.old_state.map(i64::from))
            .finish()
            .and(lookups.context_columns(&self.0, |row| &row.0))
    }
}
