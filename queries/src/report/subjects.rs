//! The wait in each trace that a report with `@explains` is about.

use foldhash::HashMap;
use xparq_lake::{Row, Warning, WarningKind};

use super::scope::ReportScope;
use crate::error::{Error, Result};
use crate::sql_text::quote;

struct Subject {
    thread_key: i64,
    start_ns: i64,
    end_ns: i64,
    is_open: bool,
    /// A description of the thread and the time of the wait, to show to the user.
    description: String,
}

/// The wait to explain in each trace, keyed by trace id.
#[derive(Default)]
pub struct Subjects(HashMap<String, Subject>);

impl Subjects {
    /// Reads the waits from rows of the report `longest-waits`. There must be at most one row for each trace.
    pub fn of(rows: &[Row]) -> Result<Self> {
        let subject = |row: &Row| {
            let start_ms = row.float("start_ms")?;
            let [start_ns, end_ns] = [start_ms, row.float("end_ms")?].map(|ms| (ms * 1e6).round() as i64);
            let description = format!(
                "the wait of {} thread {}, {:.3} ms from {start_ms:.3} ms ({})",
                row.optional("process_name")?.unwrap_or("Unknown"),
                row.int("tid")?,
                (end_ns - start_ns) as f64 / 1e6,
                row.text("kind")?
            );
            Ok((
                row.get("trace_id")?,
                Subject {
                    thread_key: row.int("thread_key")?,
                    start_ns,
                    end_ns,
                    is_open: row.get("is_open")?,
                    description,
                },
            ))
        };
        Ok(Self(rows.iter().map(subject).collect::<Result<_>>()?))
    }

    /// Returns a line for each trace that has a wait. It is an error if none has.
    pub fn describe(&self, scope: &ReportScope, warnings: &mut Vec<Warning>) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for (number, member) in scope.members.iter().enumerate() {
            let label = member.trace.label();
            let Some(subject) = self.0.get(&member.trace.id) else {
                let message = format!("{label}: no wait matches");
                if lines.is_empty() && number + 1 == scope.members.len() {
                    return Err(Error::not_found(message));
                }
                warnings.push(Warning::new(WarningKind::NoMatch, message));
                continue;
            };
            lines.push(format!("{label}: {}", subject.description));
            if subject.is_open {
                let message = format!(
                    "{label}: this wait is still open when the trace ends, so it has no stack; `report hangs` shows where the thread was last seen"
                );
                warnings.push(Warning::new(WarningKind::UncertainData, message));
            }
        }
        Ok(lines)
    }

    /// The waits of the scope's traces, cut to their ranges, as the argument of `wait_chains`.
    pub fn as_query(&self, scope: &ReportScope) -> String {
        let rows = scope.members.iter().filter_map(|member| {
            let Subject { thread_key, start_ns, end_ns, .. } = self.0.get(&member.trace.id)?;
            Some(format!(
                "({}, {thread_key}, {}, {end_ns}, {})",
                quote(&member.trace.id),
                start_ns.max(&member.from_ns),
                member.until_ns
            ))
        });
        match &rows.collect::<Vec<_>>()[..] {
            [] => "(SELECT 1 WHERE false)".to_owned(),
            rows => format!(
                "(SELECT * FROM (VALUES {}) AS waits (trace_id, thread_key, start_ns, end_ns, until_ns))",
                rows.join(",\n  ")
            ),
        }
    }
}
