//! A trace's id, which is a hash of its files' bytes. Lakes depend on it, so the definition in docs/lake.md can
//! never change.

use std::fmt;

use xxhash_rust::xxh3::xxh3_128;

pub const BLOCK_SIZE: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TraceId(u128);

pub fn hash_block(block: &[u8]) -> u128 {
    xxh3_128(block)
}

impl TraceId {
    pub fn of_file(block_hashes: impl Iterator<Item = u128>) -> Self {
        Self(xxh3_128(&block_hashes.flat_map(u128::to_be_bytes).collect::<Vec<u8>>()))
    }

    pub fn of_recording(mut files: Vec<Self>) -> Self {
        files.sort();
        match files[..] {
            [only] => only,
            _ => Self::of_file(files.iter().map(|file| file.0)),
        }
    }
}

impl fmt::Display for TraceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}
