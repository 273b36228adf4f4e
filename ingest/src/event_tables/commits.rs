//! Puts the `commits` table in time order. A row is complete only when its pages are freed, which can be
//! any number of chunks later. So each chunk spills its rows as a sorted run, and the runs are merged.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use crate::dictionaries::{Attribution, Dictionaries};
use crate::error::{Result, WithFilePath};
use crate::ids::{Id, StackId};
use crate::store::{Columns, Encoder, TableWriter};
use crate::workers::{into_inner, lock};

const FIELDS: usize = 9;
const ROW_BYTES: usize = 8 * FIELDS;
const ROWS_PER_READ: u64 = 128;
const ROWS_PER_GROUP: usize = 1 << 16;
const NULL: i64 = i64::MIN;

/// A row of `commits` as plain integers. The time comes first and the other fields break ties, so the sorted order
/// does not depend on how the rows were split into runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CommitRow([i64; FIELDS]);

impl CommitRow {
    pub fn new(
        ts_ns: i64,
        pages: Range<u64>,
        free_ns: Option<i64>,
        attribution: Attribution,
        stack: Option<StackId>,
    ) -> Self {
        let index = |index: Option<usize>| index.map_or(NULL, |index| index as i64);
        Self([
            ts_ns,
            pages.start.cast_signed(),
            (pages.end - pages.start).try_into().unwrap_or(NULL),
            free_ns.unwrap_or(NULL),
            attribution.pid.map_or(NULL, i64::from),
            attribution.tid.map_or(NULL, i64::from),
            index(attribution.process.map(Id::index)),
            index(attribution.thread.map(Id::index)),
            index(stack.map(Id::index)),
        ])
    }

    fn columns(rows: &[Self], texts: &Dictionaries) -> Columns {
        let field = |row: &Self, number: usize| Some(row.0[number]).filter(|&value| value != NULL);
        let index = |row: &Self, number| field(row, number).map(|index| index as usize);
        let attribution = |row: &Self| Attribution {
            pid: field(row, 4).map(|pid| pid as u32),
            tid: field(row, 5).map(|tid| tid as u32),
            process: index(row, 6).map(Id::from_index),
            thread: index(row, 7).map(Id::from_index),
        };
        Columns::of(rows)
            .int64("ts_ns", |row| field(row, 0))
            .address("address", |row| Some(row.0[1].cast_unsigned()))
            .int64("size_bytes", |row| field(row, 2))
            .int64("free_ns", |row| field(row, 3))
            .id("stack_id", |row| index(row, 8).map(StackId::from_index))
            .finish()
            .and(texts.attribution_columns(rows, attribution))
    }
}

/// One sorted run: the numbers of its rows that are still in the file, and the rows read but not yet merged.
struct Run {
    unread: Range<u64>,
    read: VecDeque<CommitRow>,
}

impl Run {
    fn next(&mut self, mut file: &File) -> io::Result<Option<CommitRow>> {
        if self.read.is_empty() && !self.unread.is_empty() {
            let count = ROWS_PER_READ.min(self.unread.end - self.unread.start);
            let mut bytes = vec![0; count as usize * ROW_BYTES];
            file.seek(SeekFrom::Start(self.unread.start * ROW_BYTES as u64))?;
            file.read_exact(&mut bytes)?;
            self.unread.start += count;
            let (fields, _) = bytes.as_chunks::<8>();
            let (rows, _) = fields.as_chunks::<FIELDS>();
            self.read.extend(rows.iter().map(|row| CommitRow(row.map(i64::from_le_bytes))));
        }
        Ok(self.read.pop_front())
    }
}

pub struct CommitSorter(Mutex<(File, Vec<Run>)>);

impl CommitSorter {
    /// Creates a sorter that spills to an unnamed temporary file in `folder`.
    pub fn new(folder: &Path) -> Result<Self> {
        Ok(Self(Mutex::new((tempfile::tempfile_in(folder).in_file(folder)?, Vec::new()))))
    }

    pub fn add_run(&self, mut rows: Vec<CommitRow>) -> io::Result<()> {
        rows.sort_unstable();
        let bytes: Vec<u8> = rows.iter().flat_map(|row| row.0).flat_map(i64::to_le_bytes).collect();
        let (file, runs) = &mut *lock(&self.0);
        let start = runs.last().map_or(0, |last| last.unread.end);
        runs.push(Run { unread: start..start + rows.len() as u64, read: VecDeque::new() });
        file.write_all(&bytes)
    }

    pub fn write(self, writer: &TableWriter, texts: &Dictionaries) -> Result<()> {
        let (file, mut runs) = into_inner(self.0);
        let mut heads = BinaryHeap::new();
        for (number, run) in runs.iter_mut().enumerate() {
            heads.extend(run.next(&file).in_file(writer.path())?.map(|row| Reverse((row, number))));
        }
        let mut encoder = Encoder::default();
        let mut rows = Vec::new();
        let mut groups = 0;
        while let Some(Reverse((row, number))) = heads.pop() {
            rows.push(row);
            heads.extend(runs[number].next(&file).in_file(writer.path())?.map(|row| Reverse((row, number))));
            if rows.len() == ROWS_PER_GROUP || heads.is_empty() {
                writer.append(groups, CommitRow::columns(&rows, texts), &mut encoder)?;
                groups += 1;
                rows.clear();
            }
        }
        Ok(())
    }
}
