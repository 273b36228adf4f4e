use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

/// What to report on. Start from the default and set what you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReportOptions {
    /// Dimensions such as `process`, and `tag:KEY` to group traces. Empty for the report's default.
    pub by: Vec<String>,
    /// The time range, which includes the first moment and excludes the second.
    pub range: Option<(Moment, Moment)>,
    /// The processes to include, as pids or as names. Names ignore letter case, and `*` matches any text.
    pub processes: Vec<String>,
    pub threads: Vec<u32>,
    /// The most rows for each trace or group.
    pub limit: Option<usize>,
    /// The report's own options, by the names of their flags.
    pub parameters: BTreeMap<String, String>,
    /// Whether to leave out the stack columns, which saves a pass over all stacks.
    pub(crate) omits_stacks: bool,
    /// Whether the stack columns hold ids and not frames, which saves that pass too.
    pub(crate) gives_stack_ids: bool,
}

impl ReportOptions {
    /// Returns a copy that has only the range and the filters on processes and threads.
    #[doc(hidden)]
    pub fn only_filters(&self) -> Self {
        let Self { range, processes, threads, .. } = self.clone();
        Self { range, processes, threads, ..Self::default() }
    }

    /// Whether it has a range, or chooses processes or threads.
    #[doc(hidden)]
    pub fn is_filtered(&self) -> bool {
        self.range.is_some() || !self.processes.is_empty() || !self.threads.is_empty()
    }
}

/// A time in a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Moment {
    /// Nanoseconds since the trace's start.
    Nanoseconds(i64),
    /// A mark's label or, if no mark has it, `start`, `end`, or the name of an event or a region.
    Mark(String),
    /// The start or the end of a region, by its name; `NAME#2` is the second of that name.
    Region(String),
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nanoseconds(ns) => write!(f, "{}s", *ns as f64 / 1e9),
            Self::Mark(name) | Self::Region(name) => f.write_str(name),
        }
    }
}

/// `1.5s`, `-200ms`, `30us` and `10ns` are times; any other text is a label.
impl FromStr for Moment {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(parse_duration_ns(text).map_or_else(|| Self::Mark(text.to_owned()), Self::Nanoseconds))
    }
}

/// Parses a time such as `1.5s`, without floating point so that it is exact to the nanosecond. Only 0 needs no unit.
/// Returns `None` if the text is not a time, or the time is too large.
pub(crate) fn parse_duration_ns(text: &str) -> Option<i64> {
    if let Some(magnitude) = text.trim_start().strip_prefix('-') {
        return parse_duration_ns(magnitude).filter(|_| !magnitude.contains('-')).map(|ns| -ns);
    }
    let units = [("ns", 0), ("us", 3), ("µs", 3), ("ms", 6), ("s", 9)];
    let with_unit = units.iter().find_map(|(unit, digits)| Some((text.strip_suffix(unit)?.trim_end(), *digits)));
    let (number, digits) = with_unit.or((text == "0").then_some(("0", 0)))?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let is_number = number.bytes().any(|byte| byte.is_ascii_digit())
        && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    format!("0{whole}{fraction:0<digits$.digits$}").parse().ok().filter(|ns| is_number && *ns < 1 << 60)
}

#[cfg(test)]
mod tests {
    use super::parse_duration_ns;

    #[test]
    fn times_are_exact_and_need_a_unit() {
        let parsed = ["1.5s", "200ms", "30us", ".25ms", "29519.668041301s", "0", "-1s", "5", "1,5s", "--1s", "s"]
            .map(parse_duration_ns);
        let known = [1_500_000_000, 200_000_000, 30_000, 250_000, 29_519_668_041_301, 0, -1_000_000_000].map(Some);
        assert_eq!(parsed[..7], known);
        assert_eq!(parsed[7..], [None; 4]);
    }
}
