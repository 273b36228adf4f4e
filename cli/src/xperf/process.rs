//! `-a process`.

use std::collections::HashMap;

use anyhow::Result;

use super::session::{Row, Session};
use crate::output::{Sink, printable};

fn lifetime(row: &Row, start: &str, end: &str) -> String {
    format!("{:>10}, {:>10}", row.us_or(start, "MIN"), row.us_or(end, "MAX"))
}

/// The rows of `sql` by process, if the action has `option`.
fn by_process(session: &Session, option: &str, sql: &str) -> Result<HashMap<i64, Vec<Row>>> {
    let mut rows: HashMap<i64, Vec<Row>> = HashMap::new();
    if session.action.has(option) {
        session.query(sql)?.into_iter().for_each(|row| rows.entry(row.int("process_key")).or_default().push(row));
    }
    Ok(rows)
}

pub fn write(session: &Session, out: &mut Sink) -> Result<()> {
    session.require("processes")?;
    let (alive, mapped) =
        (session.alive_in_range("start_ns", "end_ns"), session.alive_in_range("load_ns", "unload_ns"));
    let processes = session.query(&format!("SELECT *, name AS process_name FROM processes WHERE {alive} AND NOT is_defunct AND NOT is_inferred ORDER BY process_key"))?;
    let extras = [("withsids", "UserSid", "user_sid"), ("withcmdline", "Command Line", "command_line")];
    let extras = || extras.iter().filter(|extra| session.action.has(extra.0));
    let extra_values =
        |row: &Row| extras().map(|extra| format!(", {}", printable(row.text(extra.2)))).collect::<String>();
    if session.action.has("tree") {
        return tree(&processes, &extra_values, out);
    }
    let threads = by_process(session, "thread", &format!("SELECT * FROM threads WHERE {alive} ORDER BY thread_key"))?;
    let images = by_process(session, "image", &format!("SELECT * FROM images WHERE {mapped} ORDER BY base, load_ns"))?;

    let extra_names: String = extras().map(|extra| format!(", {}", extra.1)).collect();
    writeln!(
        out,
        "Start Time,   End Time, Process,            DataPtr,     Process Name ( PID),  ParentPID,  SessionID,          UniqueKey{extra_names}"
    )?;
    if session.action.has("thread") {
        writeln!(out, "Start Time,   End Time,  Thread,     Process Name ( PID),   ThreadID, Name")?;
    }
    if session.action.has("image") {
        writeln!(
            out,
            "Start Time,   End Time,   Image,     Process Name ( PID),           BaseAddr,            EndAddr, FileName"
        )?;
    }
    for row in &processes {
        let (key, process, session_id) = (row.int("process_key"), row.process(), row.get("session_id").unwrap_or("-1"));
        let (life, parent, object) =
            (lifetime(row, "start_ns", "end_ns"), row.text("parent_pid"), row.address("object_address"));
        writeln!(
            out,
            "{life}, Process, 0X{key:016X}, {process}, {parent:>10}, {session_id:>10}, 0x{object:016x}{}",
            extra_values(row)
        )?;
        for thread in threads.get(&key).into_iter().flatten() {
            let life = lifetime(thread, "start_ns", "end_ns");
            writeln!(
                out,
                "{life},  Thread, {process}, {:>10}, {}",
                thread.text("tid"),
                printable(thread.text("name"))
            )?;
        }
        for image in images.get(&key).into_iter().flatten() {
            let (life, base) = (lifetime(image, "load_ns", "unload_ns"), image.address("base"));
            writeln!(
                out,
                "{life},   Image, {process}, 0x{base:016x}, 0x{:016x}, {}",
                base.wrapping_add(image.address("size")),
                image.name("path")
            )?;
        }
    }
    Ok(())
}

fn tree(processes: &[Row], extra_values: &dyn Fn(&Row) -> String, out: &mut Sink) -> Result<()> {
    let mut children: HashMap<i64, Vec<&Row>> = HashMap::new();
    for row in processes {
        // Parents come first, so a parent that has no entry yet is not in the list.
        let parent = Some(row.int("parent_key")).filter(|parent| children.contains_key(parent));
        children.entry(parent.unwrap_or(0)).or_default().push(row);
        children.entry(row.int("process_key")).or_default();
    }
    writeln!(out, "Start Time,   End Time, Process Name (PID)")?;
    let mut pending: Vec<(&Row, usize)> = children.remove(&0).into_iter().flatten().rev().map(|row| (row, 0)).collect();
    while let Some((row, depth)) = pending.pop() {
        let (life, indent) = (lifetime(row, "start_ns", "end_ns"), "  ".repeat(depth));
        writeln!(out, "{life}, {indent}{} ({}){}", row.name("name"), row.text("pid"), extra_values(row))?;
        pending.extend(
            children.remove(&row.int("process_key")).into_iter().flatten().rev().map(|child| (child, depth + 1)),
        );
    }
    Ok(())
}
