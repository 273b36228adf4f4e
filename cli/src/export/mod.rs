//! Files for other viewers.

pub mod folded;
pub mod perfetto;
mod perfetto_messages;
pub mod pprof;

use anyhow::Result;
use xparq_queries::{BoundReport, Lake, Report, ReportOptions};

use crate::exit::warn;
use crate::rows::one_by_one;

/// Stacks with what was spent on them, from `report weight` or `report waits`.
pub struct Profile<'a> {
    lake: &'a Lake,
    pub report: BoundReport,
    pub is_of_waits: bool,
}

pub struct Stack {
    pub trace_id: String,
    pub process: String,
    /// Root first. Without a stack, a sample has its module, and a wait nothing.
    pub frames: Vec<String>,
    pub count: i64,
    pub ns: i64,
}

impl<'a> Profile<'a> {
    pub fn of(lake: &'a Lake, mut filters: ReportOptions, is_of_waits: bool) -> Result<Self> {
        let (report, by) =
            if is_of_waits { ("waits", "process_name,stack") } else { ("weight", "process_name,module,stack") };
        filters.by = by.split(',').map(str::to_owned).collect();
        filters.parameters.clear();
        Ok(Self { lake, report: Report::named(report)?.bind(lake, &filters)?, is_of_waits })
    }

    pub fn stacks(&self) -> Result<impl Iterator<Item = Result<Stack>>> {
        let (count, time) = if self.is_of_waits { ("count", "off_cpu_ms") } else { ("samples", "weight_ms") };
        let rows = self.lake.query_report(&self.report)?;
        rows.warnings().iter().for_each(warn);
        let rows = one_by_one(rows);
        Ok(rows.map(move |row| {
            let row = row?;
            let mut frames = row.list("stack");
            frames.extend(row.get("module").filter(|_| frames.is_empty()).map(str::to_owned));
            let (trace_id, process) =
                (row.text("trace_id").to_owned(), row.get("process_name").unwrap_or("Unknown").to_owned());
            Ok(Stack { trace_id, process, frames, count: row.int(count), ns: row.ns(time).unwrap_or_default() })
        }))
    }
}
