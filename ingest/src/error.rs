use std::fmt::Display;
use std::io;
use std::path::Path;

/// Why one input was not ingested. It prints as one line: the file, then the cause.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {cause}")]
pub struct Error {
    file: String,
    cause: Cause,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Parquet(#[from] parquet::errors::ParquetError),
    #[error(transparent)]
    Arrow(#[from] arrow_schema::ArrowError),
    #[error("cannot start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("the file is empty")]
    Empty,
    #[error("not an ETW trace, nor a zip, 7z or gzip archive of one")]
    NotATrace,
    #[error("a cabinet, which xparq does not read; unpack it with `expand` or `cabextract` and ingest the .etl files")]
    Cabinet,
    #[error(transparent)]
    Etl(#[from] xparq_etl::Error),
    #[error("damaged or unsupported archive: {0}")]
    Archive(String),
    #[error("the archive holds no ETW trace (archives and tar files inside it are not searched)")]
    ArchiveWithoutTrace,
    #[error("an archive inside an archive, which xparq does not read; unpack the outer one")]
    NestedArchive,
    #[error("only a lake can be a URL; copy the trace to this machine")]
    UrlAsInput,
    #[error("the folder holds no ETW trace")]
    FolderWithoutTrace,
    #[error("no such file, and no trace matches it as a pattern")]
    NoMatch,
    #[error("cannot be merged with {other}: {reason}")]
    Unmergeable { other: String, reason: &'static str },
    #[error("refused by --strict: {0}")]
    Strict(String),
    #[error("has lake format {0}, which is newer than this xparq; upgrade xparq")]
    NewerFormat(i64),
    #[error("was ingested by a newer xparq; upgrade xparq")]
    NewerDecoder,
    #[error("holds no trace; it may have been removed meanwhile")]
    Removed,
    #[error("another run keeps changing it; try again")]
    Contended,
    #[error(
        "the lake has tables or providers of it that this choice lacks; choose them too, or drop them with --force"
    )]
    WouldDropRows,
    #[error(
        "the lake has fields of it from a manifest that this ingest lacks or overrides; give that --manifest too, or drop them with --force"
    )]
    WouldDropFields,
    #[error("xparq did not make this folder, whose name is not its trace's id; delete it yourself")]
    RenamedFolder,
    #[error("xparq did not write its traces.parquet; nothing in it was deleted")]
    ForeignFolder,
    #[error("past a limit: {0}")]
    Limit(String),
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    BadTextFile(String),
    #[error("{0}")]
    Storage(String),
}

impl Error {
    pub(crate) fn new(file: impl Display, cause: impl Into<Cause>) -> Self {
        Self { file: file.to_string(), cause: cause.into() }
    }

    /// An option is wrong, as opposed to an input or the lake.
    pub fn is_usage(&self) -> bool {
        matches!(self.cause, Cause::Usage(_))
    }

    pub(crate) fn is_newer_format(&self) -> bool {
        matches!(self.cause, Cause::NewerFormat(_))
    }

    /// The file is of another kind, as opposed to a trace that cannot be read.
    pub(crate) fn is_other_kind_of_file(&self) -> bool {
        matches!(self.cause, Cause::Empty | Cause::NotATrace | Cause::Cabinet | Cause::ArchiveWithoutTrace)
    }
}

impl From<xparq_storage::Error> for Error {
    fn from(error: xparq_storage::Error) -> Self {
        Self::new(error.file.display(), Cause::Storage(error.cause))
    }
}

/// Names the file in which something failed.
pub(crate) trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Cause>> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::new(path.display(), cause))
    }
}
