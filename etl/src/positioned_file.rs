//! Reads a file by position. It is not mapped, because a mapped file that shrinks kills the process,
//! and its pages count as the process's memory.

use std::fs::File;
use std::io;

use sync_file::{RandomAccessFile, ReadAt};

use crate::error::Error;

pub struct PositionedFile {
    file: RandomAccessFile,
    /// The size when the file was opened. What is appended later is not read.
    pub size: u64,
}

impl PositionedFile {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self { size: file.metadata()?.len(), file: file.into() })
    }

    pub fn read_at(&self, offset: u64, target: &mut [u8]) -> Result<(), Error> {
        self.file.read_exact_at(target, offset).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => Error::Shrank(offset + target.len() as u64 - 1),
            _ => cause.into(),
        })
    }
}
