//! Writes `-a stack -butterfly`, an HTML page of callers and callees. Its numbers are counts of stacks, not times.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use xparq_lake::{ErrorKind, message};

use super::context::ActionContext;
use super::fields::XperfFields;
use crate::error::{Error, Result};

/// For each kind of event: the names that `-event` is matched against, the table or subquery with its rows, and the
/// column with the key of the thread that the stack belongs to.
const EVENTS: [(&str, &str, &str); 7] = [
    ("Sampled Profile,SampledProfile", "samples", "thread_key"),
    ("CSwitch", "cswitch", "thread_key"),
    ("ReadyThread", "readythread", "readying_thread_key"),
    ("DiskIo,DiskReadInit", "(SELECT * FROM diskio WHERE operation = 'Read')", "thread_key"),
    ("DiskIo,DiskWriteInit", "(SELECT * FROM diskio WHERE operation = 'Write')", "thread_key"),
    ("DiskIo,DiskFlushInit", "(SELECT * FROM diskio WHERE operation = 'Flush')", "thread_key"),
    ("HardFault", "hardfaults", "thread_key"),
];

#[derive(Default)]
struct Hits {
    exclusive: i64,
    /// The number of stacks that contain the function or module. xperf calls these uni-inclusive hits.
    uni_inclusive: i64,
    /// The number of its appearances on stacks, so recursion counts several times. xperf calls these multi-inclusive
    /// hits.
    multi_inclusive: i64,
    callers: BTreeMap<String, i64>,
    callees: BTreeMap<String, i64>,
}

fn add_stack(all: &mut BTreeMap<String, Hits>, names: &[String], count: i64) {
    let mut seen = BTreeSet::new();
    for (depth, name) in names.iter().enumerate() {
        let hits = all.entry(name.clone()).or_default();
        hits.multi_inclusive += count;
        hits.uni_inclusive += if seen.insert(name) { count } else { 0 };
        if let Some(caller) = names[..depth].last() {
            *hits.callers.entry(caller.clone()).or_default() += count;
        }
        match names.get(depth + 1) {
            Some(callee) => *hits.callees.entry(callee.clone()).or_default() += count,
            None => hits.exclusive += count,
        }
    }
}

fn stacks_sql(context: &ActionContext) -> Result<String> {
    let any = |option: &str, condition: &dyn Fn(&str) -> String| match context.action.values(option) {
        Some(values @ [_, ..]) => format!(
            "({})",
            values.iter().map(|value| condition(&value.replace('\'', "''"))).collect::<Vec<_>>().join(" OR ")
        ),
        _ => "true".to_owned(),
    };
    let matches = |option, text: &str| any(option, &|pattern| format!("regexp_like({text}, '{pattern}', 'i')"));
    if let Some(id) = ["pid", "tid"]
        .iter()
        .flat_map(|option| context.action.values(option))
        .flatten()
        .find(|id| id.parse::<u32>().is_err())
    {
        return Err(Error::invalid(message!(["pid"] " and " ["tid"] " take numbers, not '{id}'")));
    }
    let events = EVENTS.map(|(names, table, thread)| {
        // Each name is matched separately, so that an anchored pattern such as ^DiskReadInit$ works.
        let each_name = names.split(',').map(|name| matches("event", &format!("'{name}'")));
        format!(
            "SELECT {thread} AS thread_key, stack_id FROM {table} WHERE {} AND ({})",
            context.in_range("ts_ns"),
            each_name.collect::<Vec<_>>().join(" OR ")
        )
    });
    let filters = [
        any("pid", &|pid| format!("pid = {pid}")),
        any("tid", &|tid| format!("tid = {tid}")),
        matches("process", "process_name"),
        matches("symbol", "array_to_string(frames, ' ')"),
    ];
    Ok(format!(
        "SELECT process_name, pid, frames, count
        FROM (SELECT thread_key, stack_id, count(*) AS count FROM ({}) GROUP BY 1, 2) e
        JOIN marked_stacks k ON k.stack_id = e.stack_id LEFT JOIN thread_names t ON t.thread_key = e.thread_key WHERE {}",
        events.join(" UNION ALL "),
        filters.join(" AND ")
    ))
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn section(
    out: &mut dyn Write,
    anchor: &str,
    title: &str,
    header: &str,
    rows: impl Iterator<Item = Vec<String>>,
) -> Result<()> {
    writeln!(
        out,
        "<a id='{anchor}'><h2>{title}</h2></a>\n<table>\n<thead><tr><th>{}</th></tr></thead>\n<tbody>",
        header.replace(',', "</th><th>")
    )?;
    for cells in rows {
        writeln!(
            out,
            "<tr><td>{}</td></tr>",
            cells.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join("</td><td>")
        )?;
    }
    Ok(writeln!(out, "</tbody>\n</table>")?)
}

/// Returns the items that have at least `min_hits` hits, those with the most first.
fn ranked<T>(
    all: &BTreeMap<String, T>,
    min_hits: i64,
    hits: impl Fn(&T) -> i64,
) -> impl Iterator<Item = (&String, &T)> {
    let mut kept: Vec<_> = all.iter().filter(|(_, item)| hits(item) >= min_hits).collect();
    kept.sort_by_key(|(_, item)| -hits(item));
    kept.into_iter()
}

pub fn write(context: &ActionContext, out: &mut dyn Write) -> Result<()> {
    let min_hits = match context.action.values("butterfly") {
        Some([hits]) => hits
            .parse::<i64>()
            .map_err(|_| Error::invalid(message!(["butterfly"] " takes a number of hits, not '{hits}'")))?
            .max(1),
        _ => 10,
    };
    let mut functions = BTreeMap::new();
    let mut modules = BTreeMap::new();
    let mut roots: BTreeMap<String, i64> = BTreeMap::new();
    let mut total = 0;
    for row in context.lake.stream(&stacks_sql(context)?)? {
        let row = row?;
        let count = row.int("count")?;
        let frames: Vec<String> = row.optional("frames")?.unwrap_or_default();
        let frames = frames.iter().map(|frame| frame.split_once('!').unwrap_or((frame, "0x")));
        let name = |(module, function): (&str, &str)| {
            format!("{module}!{}", if function.starts_with("0x") { "***unknown***" } else { function })
        };
        let names: Vec<String> = frames.clone().map(name).collect();
        add_stack(&mut functions, &names, count);
        add_stack(&mut modules, &frames.map(|(module, _)| module.to_owned()).collect::<Vec<_>>(), count);
        *roots
            .entry(format!("{}\n{}", row.process()?.trim(), names.first().map_or("", String::as_str)))
            .or_default() += count;
        total += count;
    }
    if total == 0 {
        let has_stacks = !context.query("SELECT 1 FROM stacks LIMIT 1")?.is_empty();
        let advice = if has_stacks { "" } else { ", which has none; record them with xperf's `-stackwalk Profile`" };
        return Err(Error::new(ErrorKind::NotFound, format!("no stack matches in {}{advice}", context.trace.name)));
    }

    let cells = |name: &str, first: i64, second: i64| {
        vec![
            name.to_owned(),
            first.to_string(),
            format!("{:.2}%", 100.0 * first as f64 / total as f64),
            second.to_string(),
        ]
    };
    // xperf's tables of functions have three more cells, for the base, limit and size. They stay empty here.
    let padded = |cells: Vec<String>| [cells, vec![String::new(); 3]].concat();
    writeln!(
        out,
        "<!DOCTYPE html>\n<html><head><meta charset='utf-8'><title>Stack report</title></head><body>\n<p>{total} stacks</p>"
    )?;
    let root_rows = ranked(&roots, min_hits, |hits| *hits)
        .map(|(root, hits)| root.lines().map(str::to_owned).chain([hits.to_string()]).collect());
    section(out, "TblP", "Processes and Root functions", "process,root function,hits", root_rows)?;
    let exclusive = "exclusive hits,percent,inclusive hits";
    let inclusive = "inclusive hits,percent,exclusive hits";
    let by_exclusive = |all| {
        ranked(all, min_hits, |hits: &Hits| hits.exclusive)
            .map(|(name, hits)| cells(name, hits.exclusive, hits.uni_inclusive))
    };
    let by_inclusive = |all| {
        ranked(all, min_hits, |hits: &Hits| hits.uni_inclusive)
            .map(|(name, hits)| cells(name, hits.uni_inclusive, hits.exclusive))
    };
    section(out, "TblME", "Modules by Exclusive Hits", &format!("module,{exclusive}"), by_exclusive(&modules))?;
    section(out, "TblMI", "Modules by UniInclusive Hits", &format!("module,{inclusive}"), by_inclusive(&modules))?;
    section(
        out,
        "TblSE",
        "Functions by Exclusive Hits",
        &format!("function,{exclusive},base,limit,size"),
        by_exclusive(&functions).map(padded),
    )?;
    section(
        out,
        "TblSI",
        "Functions by UniInclusive Hits",
        &format!("function,{inclusive},base,limit,size"),
        by_inclusive(&functions).map(padded),
    )?;
    let butterfly_rows = ranked(&functions, min_hits, |hits| hits.multi_inclusive).flat_map(|(name, hits)| {
        let call_rows = |arrow: &str, calls| {
            ranked(calls, 1, |count| *count)
                .map(|(name, count)| cells(&format!("{arrow} {name}"), *count, 0)[..3].to_vec())
                .collect()
        };
        let itself = cells("***itself***", hits.exclusive, hits.exclusive);
        [
            vec![cells(name, hits.multi_inclusive, hits.exclusive)],
            call_rows("<--", &hits.callers),
            vec![itself],
            call_rows("-->", &hits.callees),
        ]
        .concat()
    });
    section(
        out,
        "TblSN",
        "Functions by Multi-Inclusive Hits with Callers and Callees",
        &format!("function,{inclusive}"),
        butterfly_rows,
    )?;
    Ok(writeln!(out, "</body></html>")?)
}
