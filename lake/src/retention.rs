//! Decides which traces have expired.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::selection::ListedTrace;

/// Which traces to delete. The default is all of them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Retention {
    /// If this is set, only traces recorded longer ago expire.
    pub older_than: Option<Duration>,
    /// A trace with any of these tags, in any letter case, never expires.
    pub keep: Vec<(String, String)>,
}

/// A tag of [`Retention::keep`] that no trace has. A misspelt one would delete what it is meant to spare.
pub struct UnusedTag<'a> {
    pub key: &'a str,
    pub value: &'a str,
    /// An existing key that is one edit away from `key`. It is `None` if there is none, or if some trace has `key`
    /// itself.
    pub similar_key: Option<&'a str>,
}

fn has_in_any_case(trace: &ListedTrace, (key, value): &(String, String)) -> bool {
    trace.tags.iter().any(|tag| tag.0.eq_ignore_ascii_case(key) && tag.1.eq_ignore_ascii_case(value))
}

impl Retention {
    pub fn has_expired(&self, trace: &ListedTrace, now: SystemTime) -> bool {
        let now_us = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as i128;
        let age_us = trace.stored.start_time_us.map(|start_us| now_us - i128::from(start_us));
        self.older_than.is_none_or(|limit| age_us > Some(limit.as_micros() as i128))
            && !self.keep.iter().any(|tag| has_in_any_case(trace, tag))
    }

    pub fn unused_tags<'a>(&'a self, traces: &'a [ListedTrace]) -> impl Iterator<Item = UnusedTag<'a>> {
        let known_keys = || traces.iter().flat_map(|trace| trace.tags.keys()).map(String::as_str);
        let unused = self.keep.iter().filter(|tag| !traces.iter().any(|trace| has_in_any_case(trace, tag)));
        unused.map(move |(key, value)| {
            let is_known = known_keys().any(|known| known.eq_ignore_ascii_case(key));
            let similar_key = known_keys().find(|known| !is_known && strsim::damerau_levenshtein(known, key) == 1);
            UnusedTag { key, value, similar_key }
        })
    }
}
