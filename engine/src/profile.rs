//! Stacks with the time spent on them, from the reports `weight` and `waits`. Exports and flame graphs use these.

use xparq_lake::{Row, Warning};
use xparq_queries::ReportOptions;

use crate::error::Result;
use crate::lake::Lake;

/// The events whose stacks go into a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StackSource {
    /// The stacks of CPU samples.
    Samples,
    /// The stacks on which threads waited.
    Waits,
}

pub(crate) struct WeightedStack {
    pub process: String,
    /// The frames, root first. A sample without a stack has its module as the only frame, and a wait without a stack
    /// has no frames.
    pub frames: Vec<String>,
    pub count: i64,
    pub ns: i64,
}

impl WeightedStack {
    fn of(row: &Row, source: StackSource) -> Result<Self> {
        let mut frames: Vec<String> = row.optional("stack")?.unwrap_or_default();
        if frames.is_empty() && source == StackSource::Samples {
            frames.extend(row.optional("module")?);
        }
        let (count, time) = match source {
            StackSource::Samples => ("samples", "weight_ms"),
            StackSource::Waits => ("count", "off_cpu_ms"),
        };
        Ok(Self {
            process: row.optional("process_name")?.unwrap_or("Unknown").to_owned(),
            frames,
            count: row.int(count)?,
            // The time is NULL where no wait of the group has a known start.
            ns: row.optional::<f64>(time)?.map_or(0, |ms| (ms * 1e6).round() as i64),
        })
    }
}

/// Returns the stacks that pass the range and the filters of `filters`, and the report's warnings.
pub(crate) fn weighted_stacks(
    lake: &Lake,
    source: StackSource,
    filters: &ReportOptions,
) -> Result<(impl Iterator<Item = Result<WeightedStack>> + use<>, Vec<Warning>)> {
    let options = filters.only_filters();
    let bound = match source {
        StackSource::Samples => lake.bind_named("weight", "process_name,module,stack", options)?,
        StackSource::Waits => lake.bind_named("waits", "process_name,stack", options)?,
    };
    let rows = lake.run(&bound)?;
    let warnings = rows.warnings().to_vec();
    Ok((rows.into_rows().map(move |row| WeightedStack::of(&row?, source)), warnings))
}
