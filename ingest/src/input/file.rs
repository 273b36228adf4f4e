use std::fs::File;

use xparq_etl::EtlFile;

use crate::error::{Error, IngestCause, Result};

/// An open .etl file, with where it came from.
pub struct TraceFile {
    /// The name that error messages use: its path, and its member name if it came from an archive.
    pub label: String,
    /// The default name of its trace.
    pub name: String,
    /// Whether its archive is damaged, so that this may be only the part that could be unpacked.
    pub is_salvaged: bool,
    pub etl: EtlFile,
}

impl TraceFile {
    pub fn open(file: File, label: String, name: String) -> Result<Self> {
        let etl = EtlFile::new(file).map_err(|cause| Error::new(&label, cause))?;
        Ok(Self { label, name, is_salvaged: false, etl })
    }

    pub fn read_at(&self, offset: u64, target: &mut [u8]) -> Result<()> {
        self.etl.read_at(offset, target).map_err(|cause| self.error(cause.into()))
    }

    pub fn error(&self, cause: IngestCause) -> Error {
        Error::new(&self.label, cause)
    }
}
