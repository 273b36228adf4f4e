//! The timeline reports as series over one row of intervals.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};
use xparq_queries::{Lake, Trace};

use super::tables::{Object, number, options, report, rounded};

/// About one for each pixel.
const MOST_BINS: i64 = 1000;
/// A peak is the highest of so many parts of a bin, so that a short spike stays visible.
const PARTS_FOR_PEAKS: i64 = 20;

pub struct Timeline<'a> {
    lake: &'a Lake,
    pub interval_ns: i64,
    first_number: i64,
    /// One more than there are bins. The first and the last are cut to the trace.
    pub edges_ms: Vec<f64>,
}

pub struct Series {
    pub name: String,
    pub values: Vec<f64>,
}

impl Series {
    pub fn total(&self) -> f64 {
        self.values.iter().sum()
    }
}

pub fn to_json(all: &[Series]) -> Value {
    let values = |series: &Series| series.values.iter().map(|&value| rounded(value)).collect::<Value>();
    all.iter().map(|series| json!({ "name": series.name, "values": values(series) })).collect()
}

impl<'a> Timeline<'a> {
    /// Intervals are 1, 2 or 5 times a power of ten.
    pub fn new(lake: &'a Lake, trace: &Trace, shortest_ns: i64) -> Self {
        let needed_ns = ((trace.end_ns - trace.begin_ns) / MOST_BINS).max(shortest_ns);
        let mut round_ones = (5..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
        let interval_ns = round_ones.find(|&interval_ns| interval_ns >= needed_ns).unwrap_or(needed_ns);
        let (first_number, last_number) =
            (trace.begin_ns.div_euclid(interval_ns), (trace.end_ns - 1).max(trace.begin_ns).div_euclid(interval_ns));
        let inner = (first_number + 1..=last_number).map(|number| number * interval_ns);
        let edges_ms =
            [trace.begin_ns].into_iter().chain(inner).chain([trace.end_ns]).map(|ns| ns as f64 / 1e6).collect();
        Self { lake, interval_ns, first_number, edges_ms }
    }

    fn rows_every(&self, interval_ns: i64, name: &str, by: &str) -> Result<Vec<Object>> {
        let mut options = options(by, None);
        options.parameters.insert("interval".to_owned(), format!("{interval_ns}ns"));
        report(self.lake, name, &options)
    }

    pub fn rows(&self, name: &str, by: &str) -> Result<Vec<Object>> {
        self.rows_every(self.interval_ns, name, by)
    }

    fn bin(&self, row: &Object) -> usize {
        let number = ((number(row, "start_ms") * 1e6).round() as i64).div_euclid(self.interval_ns);
        ((number - self.first_number).max(0) as usize).min(self.edges_ms.len() - 2)
    }

    fn fold(
        &self,
        rows: &[Object],
        name: impl Fn(&Object) -> Option<String>,
        column: &str,
        join: fn(f64, f64) -> f64,
    ) -> Vec<Series> {
        let mut by_name: BTreeMap<String, Vec<f64>> = BTreeMap::new();
        for (name, row) in rows.iter().filter_map(|row| Some((name(row)?, row))) {
            let value = &mut by_name.entry(name).or_insert_with(|| vec![0.0; self.edges_ms.len() - 1])[self.bin(row)];
            *value = join(*value, number(row, column));
        }
        by_name.into_iter().map(|(name, values)| Series { name, values }).collect()
    }

    /// A series of sums for each name, in the order of the names.
    pub fn series(&self, rows: &[Object], name: impl Fn(&Object) -> Option<String>, column: &str) -> Vec<Series> {
        self.fold(rows, name, column, |sum, value| sum + value)
    }

    /// The `most` largest, and then the rest as one.
    pub fn largest(&self, rows: &[Object], name: impl Fn(&Object) -> String, column: &str, most: usize) -> Vec<Series> {
        let mut totals: BTreeMap<String, f64> = BTreeMap::new();
        rows.iter().for_each(|row| *totals.entry(name(row)).or_default() += number(row, column));
        let mut ranked: Vec<(String, f64)> = totals.into_iter().filter(|(_, total)| *total > 0.0).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let places: BTreeMap<String, usize> = ranked.into_iter().take(most).map(|(name, _)| name).zip(0..).collect();
        let own_or_rest =
            |row: &Object| Some(name(row)).filter(|name| places.contains_key(name)).or(Some("Others".to_owned()));
        let mut all = self.series(rows, own_or_rest, column);
        all.retain(|series| series.total() > 0.0);
        all.sort_by_key(|series| places.get(&series.name).copied().unwrap_or(most));
        all
    }

    /// For each name, the highest value of `column` in the parts of each bin; a part is at least `shortest_ns`.
    pub fn peaks(
        &self,
        report: &str,
        name: impl Fn(&Object) -> Option<String>,
        column: &str,
        shortest_ns: i64,
    ) -> Result<Vec<Series>> {
        let parts = [PARTS_FOR_PEAKS, 10, 5, 2].into_iter().find(|parts| self.interval_ns / parts >= shortest_ns);
        let Some(part_ns) = parts.map(|parts| self.interval_ns / parts) else { return Ok(Vec::new()) };
        let mut rows = self.rows_every(part_ns, report, "")?;
        // A sliver at the trace's edge would make a spike of nothing.
        rows.retain(|row| (number(row, "end_ms") - number(row, "start_ms")) * 1e6 > 0.9 * part_ns as f64);
        Ok(self.fold(&rows, |row| Some(format!("{} in any {} ms", name(row)?, part_ns as f64 / 1e6)), column, f64::max))
    }
}
