use std::path::{Path, PathBuf};
use std::{fs, io};

use bytes::Bytes;
use xparq_schema::{TRACES, trace_folders};

use crate::error::{Error, ErrorKind, LakeResultExt, Result};
use crate::parallel::cpu_count;
use crate::remote::{Remote, is_url};

/// The number of parallel requests to an object store. It does not depend on the CPUs, because requests mostly wait.
const MAX_CONCURRENT_REQUESTS: usize = 32;

/// A lake, or one trace's folder in it.
#[derive(Clone, Debug, Default)]
pub struct Folder {
    /// The path, or the URL.
    pub path: PathBuf,
    pub remote: Option<Remote>,
}

impl Folder {
    pub fn at(location: &Path) -> Result<Self> {
        let lacks_a_slash = |scheme| location.starts_with(scheme) && !is_url(location) && !location.exists();
        if ["s3:", "az:", "gs:"].into_iter().any(lacks_a_slash) {
            return Err(Error::new(ErrorKind::Io, location, "a URL has two slashes after its scheme"));
        }
        let remote = location.to_str().filter(|_| is_url(location)).map(Remote::at).transpose()?;
        Ok(Self { path: location.to_owned(), remote })
    }

    /// Opens several folders. Those with the same parent as the first share its connection to the object store.
    pub fn all_at<'a>(locations: impl Iterator<Item = &'a Path>) -> Result<Vec<Self>> {
        let mut folders: Vec<Self> = Vec::new();
        for location in locations {
            let name = location.file_name().and_then(|name| name.to_str());
            let first = folders.first();
            let sibling =
                first.filter(|first| first.path.parent() == location.parent()).and_then(|first| first.remote.as_ref());
            folders.push(match sibling.zip(name) {
                Some((sibling, name)) => Self { path: location.to_owned(), remote: Some(sibling.sibling(name)) },
                None => Self::at(location)?,
            });
        }
        Ok(folders)
    }

    pub fn child(&self, name: &str) -> Self {
        Self { path: self.file(name), remote: self.remote.as_ref().map(|remote| remote.child(name)) }
    }

    /// Returns the last component of the folder's path.
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.remote.as_ref().map_or_else(|| self.path.join(name), |remote| remote.url_of(name))
    }

    /// Reads a whole file in this folder. Returns `None` if there is no such file.
    pub fn read(&self, name: &str) -> Result<Option<Bytes>> {
        if let Some(remote) = &self.remote {
            return Ok(remote.get(name)?.map(|(bytes, _)| bytes));
        }
        match fs::read(self.file(name)) {
            Ok(bytes) => Ok(Some(bytes.into())),
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
            Err(cause) => Err(cause).in_file(&self.file(name)),
        }
    }

    /// Returns the names of the folder's entries. In an object store this includes the objects in subfolders, as
    /// relative paths.
    pub fn entries(&self) -> Result<Vec<String>> {
        if let Some(remote) = &self.remote {
            return remote.list();
        }
        let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
        self.path.read_dir().and_then(|entries| entries.map(name).collect()).in_file(&self.path)
    }

    /// Whether this is the folder of a complete trace.
    pub fn holds_trace(&self) -> Result<bool> {
        Ok(self.read(&TRACES.file_name())?.is_some())
    }

    /// The complete traces in this lake, sorted.
    pub fn traces(&self) -> Result<Vec<Self>> {
        if let Some(remote) = &self.remote {
            return Ok(remote.folders_with(&TRACES.file_name())?.iter().map(|name| self.child(name)).collect());
        }
        let paths = trace_folders(&self.path).in_file(&self.path)?;
        Ok(paths.into_iter().map(|path| Self { path, remote: None }).collect())
    }

    /// How many threads are worth using to read many small files here.
    pub fn read_concurrency(&self) -> usize {
        if self.remote.is_some() { MAX_CONCURRENT_REQUESTS } else { cpu_count() }
    }
}
