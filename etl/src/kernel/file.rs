//! File operations, which are logged when they begin, and their ends.

use crate::hooks::*;
use crate::payload::{Payload, non_empty};
use crate::record::Record;

pub const DISPOSITIONS: [&str; 6] = ["Supersede", "Open", "Create", "OpenIf", "Overwrite", "OverwriteIf"];

/// Since Windows 8.1, each of these operations is logged as two records, one of them with a path. The two share one IRP
/// and one end record.
const PAIRED_HOOKS: [[u16; 2]; 3] =
    [[FILE_DELETE, FILE_DELETE_PATH], [FILE_RENAME, FILE_RENAME_PATH], [FILE_SET_INFO, FILE_LINK_PATH]];

#[derive(Clone, Copy, Default)]
pub struct FileOperation<'a> {
    pub hook: u16,
    pub irp: u64,
    pub tid: u32,
    /// The open handle's file object.
    pub object: u64,
    pub key: Option<u64>,
    pub offset: Option<u64>,
    pub size: Option<u32>,
    pub class: Option<u32>,
    pub create_options: Option<u32>,
    /// The path of a create, the new path of a rename or link, or the pattern of a directory listing.
    pub text: Option<Payload<'a>>,
}

impl<'a> FileOperation<'a> {
    pub fn parse(record: &Record<'a>) -> Option<Self> {
        let hook = record.hook;
        let mut fields = record.payload();
        event_name(record.hook).filter(|_| record.version >= 2)?;
        let offset = if matches!(hook, FILE_READ | FILE_WRITE) { Some(fields.u64()?) } else { None };
        let irp = fields.pointer()?;
        let early_tid = if record.version == 2 { Some(fields.pointer()? as u32) } else { None };
        let object = fields.pointer()?;
        let key = if hook == FILE_CREATE { None } else { Some(fields.pointer()?) };
        let has_class = matches!(hook, FILE_SET_INFO..=FILE_RENAME | FILE_QUERY_INFO | FILE_CONTROL)
            || matches!(hook, FILE_DELETE_PATH..=FILE_LINK_PATH);
        fields.skip(if has_class { fields.pointer_size() } else { 0 })?;
        let tid = early_tid.or_else(|| fields.u32())?;
        let mut operation = Self { hook, irp, tid, object, key, offset, ..Self::default() };
        match hook {
            FILE_CREATE => (operation.create_options, operation.text) = (Some(fields.u32()?), Some(fields.at(8)?)),
            FILE_READ | FILE_WRITE => operation.size = Some(fields.u32()?),
            FILE_DIR_ENUM | FILE_DIR_NOTIFY => {
                (_, operation.class, operation.text) = (fields.u32()?, Some(fields.u32()?), Some(fields.at(4)?))
            }
            _ if has_class => {
                (operation.class, operation.text) = (Some(fields.u32()?), (hook >= FILE_DELETE_PATH).then_some(fields))
            }
            _ => {}
        }
        Some(operation)
    }

    /// Whether Windows may log this operation as two records.
    pub fn may_be_paired(&self) -> bool {
        PAIRED_HOOKS.iter().any(|pair| pair.contains(&self.hook))
    }

    /// Whether `next`, the next record with this IRP, is this operation's second record.
    pub fn is_continued_by(&self, next: &FileOperation) -> bool {
        self.object == next.object
            && PAIRED_HOOKS.iter().any(|pair| *pair == [self.hook, next.hook] || *pair == [next.hook, self.hook])
    }

    /// Decodes [`Self::text`]. Returns `None` if the operation has no text, or if it is empty.
    pub fn argument(&self) -> Option<String> {
        non_empty(self.text?.wide_text())
    }
}

#[derive(Clone, Copy)]
pub struct FileEnd {
    pub irp: u64,
    /// For a read or write, this is the number of bytes transferred.
    pub information: u64,
    pub status: u32,
}

impl FileEnd {
    pub fn parse(record: &Record) -> Option<Self> {
        let mut fields = record.payload();
        Some(Self { irp: fields.pointer()?, information: fields.pointer()?, status: fields.u32()? })
    }
}
