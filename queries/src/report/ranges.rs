//! Resolves the marks, regions and events that a range names to times in each trace.

use foldhash::HashMap;
use xparq_lake::{Warning, WarningKind, message};

use super::options::Moment;
use crate::error::{Error, Result};
use crate::lake::Lake;
use crate::sql_text::quote;
use crate::trace::{self, Trace, names};

fn is_named(column: &str, wanted: &str) -> String {
    format!("is_named(provider, {column}, {wanted})")
}

/// Fails if `wanted` matches events or regions of several providers in one trace. `name` is the column of `table` that
/// holds their names.
pub fn refuse_ambiguous(lake: &Lake, traces: &[&Trace], table: &str, name: &str, wanted: &str) -> Result<()> {
    let query = format!(
        "SELECT trace_id, string_agg(choice, ', ' ORDER BY choice) AS choices
        FROM (SELECT trace_id, provider || '/' || min({name}) AS choice FROM {table} WHERE {} GROUP BY trace_id, provider)
        GROUP BY trace_id HAVING count(*) > 1",
        is_named(name, &quote(wanted))
    );
    for row in lake.collect_rows(&query)? {
        let id = row.text("trace_id")?;
        if let Some(trace) = traces.iter().find(|trace| trace.id == id) {
            return Err(Error::usage(format!(
                "several providers in {} use the name '{wanted}'; write one of {}",
                trace.label(),
                row.text("choices")?
            )));
        }
    }
    Ok(())
}

/// Returns each trace's intervals, keyed by trace id and sorted by start. `query` is the SQL after `SELECT trace_id,`
/// and must give `start_ns` and `end_ns`.
fn intervals(lake: &Lake, query: &str) -> Result<HashMap<String, Vec<(i64, i64)>>> {
    let mut found: HashMap<String, Vec<_>> = HashMap::default();
    for row in lake.query(&format!("SELECT trace_id, {query} ORDER BY start_ns, end_ns"))?.into_rows() {
        let row = row?;
        found.entry(row.get("trace_id")?).or_default().push((row.int("start_ns")?, row.int("end_ns")?));
    }
    Ok(found)
}

/// The times that a moment can mean in each trace, earliest first.
fn candidates(
    lake: &Lake,
    traces: &[&Trace],
    moment: &Moment,
    is_end: bool,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Vec<i64>>> {
    let regions = |name: &str| {
        let query = format!(
            "start_ns, end_ns FROM regions WHERE duration_ns IS NOT NULL AND {}",
            is_named("name", &quote(name))
        );
        intervals(lake, &query)
    };
    let edge = |&(start_ns, end_ns): &(i64, i64)| if is_end { end_ns } else { start_ns };
    match moment {
        Moment::Nanoseconds(ns) => Ok(vec![vec![*ns]; traces.len()]),
        Moment::Region(text) => {
            let numbered = text
                .rsplit_once('#')
                .and_then(|(name, number)| Some((name, number.parse::<usize>().ok()?.checked_sub(1)?)));
            let name = numbered.map_or(text.as_str(), |(name, _)| name);
            refuse_ambiguous(lake, traces, "regions", "name", name)?;
            let found = regions(name)?;
            let of = |trace: &Trace| found.get(&trace.id).map_or(&[][..], Vec::as_slice);
            let repeating: Vec<&Trace> = traces.iter().copied().filter(|trace| of(trace).len() > 1).collect();
            if numbered.is_none() && !repeating.is_empty() && !is_end {
                let message = format!(
                    "'{text}' is there several times in {}; the range is the first, and '{text}#2' is the second",
                    names(&repeating)
                );
                warnings.push(Warning::new(WarningKind::Range, message));
            }
            Ok(traces
                .iter()
                .map(|trace| of(trace).get(numbered.map_or(0, |(_, index)| index)).map(edge).into_iter().collect())
                .collect())
        }
        Moment::Mark(label) => {
            let mut times = trace::for_each(traces, |trace| {
                let marks: Vec<i64> =
                    trace.marks()?.into_iter().filter(|mark| mark.0 == *label).map(|mark| mark.1).collect();
                Ok(match label.as_str() {
                    "start" if marks.is_empty() => vec![trace.begin_ns],
                    // A range excludes its end, and the trace's last event is exactly at `end_ns`.
                    "end" if marks.is_empty() => vec![trace.end_ns + 1],
                    _ => marks,
                })
            })?;
            if times.iter().any(Vec::is_empty) {
                if times.iter().all(Vec::is_empty) && label.parse::<f64>().is_ok() {
                    return Err(Error::usage(format!("'{label}' is no time: write it as in 1.5s, 200ms or 30us")));
                }
                let events = intervals(
                    lake,
                    &format!(
                        "ts_ns AS start_ns, ts_ns AS end_ns FROM events WHERE {}",
                        is_named("event", &quote(label))
                    ),
                )?;
                let regions = regions(label)?;
                let unmarked = traces.iter().zip(&times).filter(|(_, times)| times.is_empty()).map(|(trace, _)| *trace);
                let (by_event, by_region): (Vec<&Trace>, Vec<&Trace>) =
                    unmarked.partition(|trace| events.contains_key(&trace.id));
                for (traces, table, name) in [(by_event, "events", "event"), (by_region, "regions", "name")] {
                    if !traces.is_empty() {
                        refuse_ambiguous(lake, &traces, table, name, label)?;
                    }
                }
                for (trace, times) in traces.iter().zip(&mut times).filter(|(_, times)| times.is_empty()) {
                    *times = events.get(&trace.id).or(regions.get(&trace.id)).into_iter().flatten().map(edge).collect();
                    times.sort_unstable();
                }
            }
            Ok(times)
        }
    }
}

fn not_found(moment: &Moment, trace: &Trace) -> Result<Error> {
    let Moment::Mark(label) = moment else {
        let label = trace.label();
        return Ok(Error::not_found(message!(
            "{label} has no such whole region as '{moment}'; `xparq report regions` lists them, "
            "and two times are written as " ["range"] " 2s 9s"
        )));
    };
    let labels: Vec<String> = trace.marks()?.iter().take(10).map(|mark| format!("'{}'", mark.0)).collect();
    let known = if labels.is_empty() {
        "it has no marks".to_owned()
    } else {
        format!("its marks include {}", labels.join(", "))
    };
    Ok(Error::not_found(format!(
        "'{label}' is neither a time such as 1.5s nor a mark, event or region in {}; {known}",
        trace.label()
    )))
}

/// Returns each trace with the start and end of its range. A trace that lacks a named moment is left out with a
/// warning. It is an error if all traces lack one.
pub fn resolve<'a>(
    lake: &Lake,
    traces: Vec<&'a Trace>,
    (from, until): &(Moment, Moment),
    warnings: &mut Vec<Warning>,
) -> Result<Vec<(&'a Trace, i64, i64)>> {
    let starts = candidates(lake, &traces, from, false, warnings)?;
    let ends = candidates(lake, &traces, until, true, warnings)?;
    let mut ranges = Vec::new();
    let mut lacking = Vec::new();
    for ((&trace, starts), ends) in traces.iter().zip(&starts).zip(&ends) {
        let (Some(&from_ns), Some(&first_end_ns)) = (starts.first(), ends.first()) else {
            lacking.push(trace);
            continue;
        };
        let Some(&until_ns) = ends.iter().find(|&&end_ns| end_ns > from_ns) else {
            let (from_s, until_s) = (from_ns as f64 / 1e9, first_end_ns as f64 / 1e9);
            let message = format!("the range must end after it starts, but runs from {from_s}s to {until_s}s");
            return Err(match (from, until) {
                (Moment::Nanoseconds(_), Moment::Nanoseconds(_)) => Error::usage(message),
                _ => Error::not_found(format!("{}: {message}", trace.label())),
            });
        };
        ranges.push((trace, from_ns, until_ns));
    }
    if let Some(first) = lacking.first() {
        let lacked = if ranges.is_empty() {
            return Err(not_found(if starts[0].is_empty() { from } else { until }, first)?);
        } else if from == until {
            format!("region '{from}'")
        } else if starts.iter().all(|times| !times.is_empty()) {
            format!("mark '{until}'")
        } else {
            format!("mark '{from}' or '{until}'")
        };
        warnings.push(Warning::new(WarningKind::TraceLeftOut, format!("left out: no {lacked} in {}", names(&lacking))));
    }
    Ok(ranges)
}
