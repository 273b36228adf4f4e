//! Image records, and the records by which a merge identifies images.

use super::address::is_kernel_address;
use super::process::Stage;
use crate::guid::Guid;
use crate::payload::{Payload, non_empty};
use crate::record::Record;

/// An image load, unload or rundown. The caller decodes the path into a `Text` that it can share, because a rundown
/// repeats each path for every process.
#[derive(Clone, Debug)]
pub struct ImageRecord<Text> {
    pub stage: Stage,
    pub base: u64,
    pub size: u64,
    pub pid: u32,
    pub checksum: u32,
    pub pe_timestamp: u32,
    pub in_kernel: bool,
    pub path: Text,
}

impl<Text> ImageRecord<Text> {
    pub fn parse(record: &Record, decode_path: impl FnOnce(Payload) -> Text) -> Option<Self> {
        if record.version == 0 {
            return None;
        }
        let mut fields = record.payload();
        let (base, size, pid) = (fields.pointer()?, fields.pointer()?, fields.u32()?);
        let (mut checksum, mut pe_timestamp) = (0, 0);
        if record.version >= 2 {
            (checksum, pe_timestamp) = (fields.u32()?, fields.u32()?);
            fields.skip(20 + fields.pointer_size())?;
        }
        // A large-address-aware 32-bit process has images above 2 GB too, but under its own pid.
        let in_kernel = is_kernel_address(base, record.wide) && (record.wide || pid == 0);
        let stage = Stage::of(record.hook);
        let path = decode_path(fields);
        Some(Self { stage, base, size, pid, checksum, pe_timestamp, in_kernel, path })
    }
}

/// What a merge adds about an image.
#[derive(Clone, Debug)]
pub enum ImageDetail {
    Timestamp {
        pid: u32,
        base: u64,
        pe_timestamp: u32,
    },
    /// `name` is the PDB's file name, without folders.
    Pdb {
        pid: u32,
        base: u64,
        name: String,
        guid: Guid,
        age: u32,
    },
    Version {
        size: u32,
        pe_timestamp: u32,
        version: Option<String>,
    },
    Other,
}

impl ImageDetail {
    pub fn parse(record: &Record, opcode: u16) -> Option<Self> {
        let mut fields = record.payload();
        Some(match opcode {
            0 => {
                let (base, _size) = (fields.pointer()?, fields.pointer()?);
                Self::Timestamp { base, pid: fields.u32()?, pe_timestamp: fields.u32()? }
            }
            36 => {
                let (base, pid, guid, age) = (fields.pointer()?, fields.u32()?, fields.guid()?, fields.u32()?);
                let name = file_name(&fields.narrow_text()).to_owned();
                Self::Pdb { pid, base, name, guid, age }
            }
            64 => {
                let (size, pe_timestamp) = (fields.u32()?, fields.u32()?);
                let [_name, _description, described, binary] = std::array::from_fn(|_| fields.wide_text());
                Self::Version { size, pe_timestamp, version: non_empty(binary).or(non_empty(described)) }
            }
            _ => Self::Other,
        })
    }
}

/// The last part of a Windows path.
pub fn file_name(path: &str) -> &str {
    &path[path.bytes().rposition(|byte| byte == b'\\' || byte == b'/').map_or(0, |at| at + 1)..]
}
