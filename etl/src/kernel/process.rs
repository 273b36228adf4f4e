//! Process and thread records.

use crate::hooks;
use crate::payload::{Payload, non_empty};
use crate::record::Record;

/// What a record says about the life of a process, thread or image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Start,
    /// Listed in a rundown, or otherwise seen alive.
    Alive,
    End,
    /// Listed in a rundown after it exited.
    Defunct,
}

impl Stage {
    pub fn of(hook: u16) -> Self {
        match hook {
            hooks::PROCESS_START | hooks::THREAD_START | hooks::IMAGE_LOAD | hooks::IMAGE_GROUP_LOAD => Self::Start,
            hooks::PROCESS_END | hooks::THREAD_END | hooks::IMAGE_UNLOAD => Self::End,
            hooks::PROCESS_DEFUNCT => Self::Defunct,
            _ => Self::Alive,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ProcessRecord {
    pub stage: Stage,
    pub object: u64,
    pub pid: u32,
    pub parent_pid: u32,
    pub session: u32,
    pub exit_status: i32,
    pub user_sid: Option<String>,
    pub name: Option<String>,
    pub command_line: Option<String>,
}

impl ProcessRecord {
    pub fn parse(record: &Record) -> Option<Self> {
        if record.version == 0 {
            return None;
        }
        let mut fields = record.payload();
        let object = fields.pointer()?;
        let (pid, parent_pid, session, exit_status) = (fields.u32()?, fields.u32()?, fields.u32()?, fields.i32()?);
        let page_directory = if record.version >= 3 { fields.pointer_size() } else { 0 };
        let flags = if record.version >= 4 { 4 } else { 0 };
        fields.skip(page_directory + flags)?;
        Some(Self {
            stage: Stage::of(record.hook),
            object,
            pid,
            parent_pid,
            session,
            exit_status,
            user_sid: non_empty(sid(&mut fields)?),
            name: non_empty(fields.narrow_text()),
            command_line: if record.version >= 2 { non_empty(fields.wide_text()) } else { None },
        })
    }
}

/// Reads a TOKEN_USER, which is two pointers and a SID. Windows writes a single zero `u32` if there is no user, and the
/// text is then empty. Returns `None` if the field is cut short.
pub fn sid(fields: &mut Payload) -> Option<String> {
    let after_pointers = fields.at(2 * fields.pointer_size());
    let has_revision = after_pointers.is_some_and(|sid| matches!(sid.rest(), [1, 0..=15, 0, 0, ..]));
    if !has_revision && fields.rest().starts_with(&[0; 4]) {
        return fields.skip(4).map(|()| String::new());
    }
    *fields = after_pointers?;
    fields.sid()
}

#[derive(Clone, Debug)]
pub struct ThreadRecord {
    pub stage: Stage,
    pub pid: u32,
    pub tid: u32,
    /// The thread environment block, which tells apart two threads with the same ids.
    pub teb: u64,
    pub start_address: u64,
    pub wide: bool,
    pub name: Option<String>,
}

impl ThreadRecord {
    pub fn parse(record: &Record) -> Option<Self> {
        if record.version == 0 {
            return None;
        }
        let mut fields = record.payload();
        let mut thread = Self {
            stage: Stage::of(record.hook),
            pid: fields.u32()?,
            tid: fields.u32()?,
            teb: 0,
            start_address: 0,
            wide: record.wide,
            name: None,
        };
        if record.hook == hooks::THREAD_SET_NAME {
            thread.name = non_empty(fields.wide_text());
        } else if let Some(mut tail) = fields.at(5 * fields.pointer_size()) {
            thread.start_address = tail.pointer().unwrap_or_default();
            if record.version >= 2 {
                thread.teb = tail.pointer().unwrap_or_default();
            }
            if record.version >= 3 {
                thread.name = tail.at(8).and_then(|mut name| non_empty(name.wide_text()));
            }
        }
        Some(thread)
    }
}
