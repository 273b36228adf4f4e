//! The `fileio` table: each operation with the next end that has its IRP.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Naming, Occasion};
use crate::catalog::Catalog;
use crate::etl::payload::non_empty;
use crate::ids::{Id, PathId};
use crate::kernel::file::{DISPOSITIONS, FileEnd, FileOperation};
use crate::kernel::hooks;
use crate::store::Columns;
use crate::survey::file_ends::FileEnds;

struct FileRow {
    occasion: Occasion,
    operation: FileOperation<'static>,
    /// The path of its file key, or else that with which its file object was opened.
    by_key: Option<PathId>,
    by_object: Option<Arc<str>>,
    argument: Option<String>,
    end: Option<(i64, FileEnd)>,
}

/// The paths of the file objects that are open.
#[derive(Default)]
pub struct OpenFiles(HashMap<u64, Arc<str>>);

#[derive(Default)]
pub struct FileRows {
    rows: Vec<FileRow>,
    /// Rows by IRP.
    pending: HashMap<u64, usize>,
    /// The objects opened in this chunk and, as `None`, those closed.
    objects: HashMap<u64, Option<Arc<str>>>,
    opened_earlier: Vec<usize>,
}

impl FileRows {
    pub fn add(&mut self, occasion: Occasion, file: &FileOperation, catalog: &Catalog) {
        let mut argument =
            file.text.and_then(|mut text| non_empty(text.wide_text())).map(|text| catalog.drives.apply(&text));
        if file.hook == hooks::FILE_CREATE {
            self.objects.insert(file.object, argument.take().map(Arc::from));
        }
        let by_key = file.key.and_then(|key| catalog.files.path_at(key, occasion.ts_ns));
        let by_object = self.objects.get(&file.object).cloned();
        self.opened_earlier.extend((by_key.is_none() && by_object.is_none()).then_some(self.rows.len()));
        if file.hook == hooks::FILE_CLOSE {
            self.objects.insert(file.object, None);
        }
        self.pending.insert(file.irp, self.rows.len());
        let operation = FileOperation { text: None, ..*file };
        self.rows.push(FileRow { occasion, operation, by_key, by_object: by_object.flatten(), argument, end: None });
    }

    pub fn end(&mut self, ts_ns: i64, end: FileEnd) {
        if let Some(row) = self.pending.remove(&end.irp) {
            self.rows[row].end = Some((ts_ns, end));
        }
    }

    pub fn end_chunk(&mut self, chunk: usize, later: &FileEnds) {
        self.pending.drain().for_each(|(irp, row)| self.rows[row].end = later.after(irp, chunk as u32));
    }

    pub fn exchange(&mut self, open: &mut OpenFiles) {
        for &row in &self.opened_earlier {
            self.rows[row].by_object = open.0.get(&self.rows[row].operation.object).cloned();
        }
        for (object, path) in self.objects.drain() {
            match path {
                Some(path) => open.0.insert(object, path),
                None => open.0.remove(&object),
            };
        }
    }

    pub fn columns(&self, naming: &Naming) -> Columns {
        let moved = |row: &FileRow| row.operation.size.and(row.end)?.1.information.try_into().ok();
        Columns::of(&self.rows)
            .int64("end_ns", |row| Some(row.end?.0))
            .int64("duration_ns", |row| Some(row.end?.0 - row.occasion.ts_ns))
            .interned("operation", |row| hooks::event_name(row.operation.hook))
            .interned("path", |row| row.by_key.map(|path| naming.texts.path(path.index())).or(row.by_object.as_deref()))
            .int64("offset_bytes", |row| row.operation.offset?.try_into().ok())
            .int64("size_bytes", |row| row.operation.size.map(i64::from))
            .int64("moved_bytes", moved)
            .int64("status", |row| Some(row.end?.1.status.into()))
            .interned("disposition", |row| DISPOSITIONS.get(row.operation.create_options? as usize >> 24).copied())
            .int64("info_class", |row| row.operation.class.map(i64::from))
            .interned("argument", |row| row.argument.as_deref())
            .address("file_object", |row| Some(row.operation.object))
            .finish()
            .and(naming.occasion_columns(&self.rows, |row| &row.occasion))
    }
}
