//! Reads a lake's files on this machine while other runs may replace them.
//!
//! DataFusion's own reader opens a file anew for each range of bytes, and takes its size from the
//! plan. This one reads all of a file through one handle, so it sees one version.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::ParquetFileReaderFactory;
use datafusion::error::{DataFusionError, Result};
use datafusion::parquet::arrow::arrow_reader::ArrowReaderOptions;
use datafusion::parquet::arrow::async_reader::AsyncFileReader;
use datafusion::parquet::errors::{ParquetError, Result as ParquetResult};
use datafusion::parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use foldhash::HashMap;
use futures::future::{self, BoxFuture};

/// The most traces for which several threads share a file, which is then opened when the query is planned. With more
/// traces, each file has one reader, which opens it only when it starts to read it.
pub const MAX_SHARED_FILES: usize = 16;

#[derive(Clone, Debug)]
struct OpenFile {
    file: Arc<Mutex<File>>,
    size: u64,
    metadata: Arc<OnceLock<Arc<ParquetMetaData>>>,
}

impl OpenFile {
    fn at(path: &PathBuf) -> std::io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self { size: file.metadata()?.len(), file: Arc::new(Mutex::new(file)), metadata: Arc::default() })
    }
}

/// The files that one query has open. All of its scans of a file share one handle, and read the footer once.
#[derive(Debug, Default)]
pub struct SharedFiles(Mutex<HashMap<PathBuf, OpenFile>>);

impl SharedFiles {
    fn open(&self, path: &PathBuf) -> std::io::Result<OpenFile> {
        let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !files.contains_key(path) {
            files.insert(path.clone(), OpenFile::at(path)?);
        }
        Ok(files[path].clone())
    }
}

/// One scan's files. The plan names each by its index here.
#[derive(Debug, Default)]
pub struct LocalFiles(Vec<(PathBuf, Option<OpenFile>)>);

pub fn unreadable(path: &std::path::Path, cause: impl std::fmt::Display) -> DataFusionError {
    DataFusionError::External(xparq_lake::Error::damaged(path, cause).into())
}

impl LocalFiles {
    pub fn add(&mut self, path: PathBuf, shared: Option<&SharedFiles>) -> Result<PartitionedFile> {
        let open = shared.map(|files| files.open(&path)).transpose().map_err(|cause| unreadable(&path, cause))?;
        let size = open.as_ref().map_or_else(|| path.metadata().map(|found| found.len()), |open| Ok(open.size));
        let planned = PartitionedFile::new(self.0.len().to_string(), size.map_err(|cause| unreadable(&path, cause))?);
        // A file too short to hold a footer would be planned as one without rows.
        if planned.object_meta.size < 8 {
            return Err(unreadable(&path, "it is empty"));
        }
        self.0.push((path, open));
        Ok(planned)
    }
}

impl ParquetFileReaderFactory for LocalFiles {
    fn create_reader(
        &self,
        _partition: usize,
        planned: PartitionedFile,
        _metadata_size: Option<usize>,
        _metrics: &ExecutionPlanMetricsSet,
    ) -> Result<Box<dyn AsyncFileReader + Send>> {
        let entry = planned.object_meta.location.as_ref().parse().ok().and_then(|place: usize| self.0.get(place));
        let (path, open) = entry.ok_or_else(|| DataFusionError::Internal("a scan names an unknown file".to_owned()))?;
        Ok(Box::new(open.clone().map_or_else(|| OpenFile::at(path), Ok).map_err(|cause| unreadable(path, cause))?))
    }
}

impl AsyncFileReader for OpenFile {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, ParquetResult<Bytes>> {
        let read = || {
            let size = range.end.checked_sub(range.start).filter(|_| range.end <= self.size);
            let size = size.ok_or_else(|| ParquetError::EOF("it points beyond its end".to_owned()))?;
            let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            let mut bytes = vec![0; size as usize];
            file.seek(SeekFrom::Start(range.start))?;
            file.read_exact(&mut bytes)?;
            Ok(bytes.into())
        };
        Box::pin(future::ready(read()))
    }

    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, ParquetResult<Arc<ParquetMetaData>>> {
        let file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let parse = || {
            let parsed = ParquetMetaDataReader::new().parse_and_finish(&*file)?;
            Ok(self.metadata.get_or_init(|| Arc::new(parsed)).clone())
        };
        Box::pin(future::ready(self.metadata.get().cloned().map_or_else(parse, Ok)))
    }
}
