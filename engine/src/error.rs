use std::io;
use std::path::Path;

use xparq_lake::{ErrorKind, Message, RowError, Warning};
use xparq_queries::arrow::error::ArrowError;

/// The error of any call into the engine.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: Message,
    warnings: Vec<Warning>,
    write_error: Option<io::ErrorKind>,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<Message>) -> Self {
        Self { kind, message: message.into(), warnings: Vec::new(), write_error: None }
    }

    pub(crate) fn invalid(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::InvalidRequest, message)
    }

    pub(crate) fn in_file(path: &Path, cause: io::Error) -> Self {
        xparq_lake::Error { file: path.to_owned(), cause: cause.into() }.into()
    }

    pub(crate) fn with_warnings(mut self, warnings: impl IntoIterator<Item = Warning>) -> Self {
        self.warnings.extend(warnings);
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Returns the error's text in a form that lets a front end spell the names of options its own way.
    pub fn message(&self) -> &Message {
        &self.message
    }

    /// Returns the warnings and advice that go with the error, such as the name of a report that would work.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Returns the kind of I/O error if the caller's writer failed, and `None` for any other error.
    pub fn write_error(&self) -> Option<io::ErrorKind> {
        self.write_error
    }
}

impl From<xparq_lake::Error> for Error {
    fn from(error: xparq_lake::Error) -> Self {
        Self::new(error.cause.kind(), error.message())
    }
}

impl From<xparq_ingest::Error> for Error {
    fn from(error: xparq_ingest::Error) -> Self {
        Self::new(error.kind(), error.message())
    }
}

impl From<xparq_queries::Error> for Error {
    fn from(error: xparq_queries::Error) -> Self {
        Self::new(error.kind(), error.message())
    }
}

impl From<RowError> for Error {
    fn from(error: RowError) -> Self {
        Self::new(ErrorKind::Sql, error.to_string())
    }
}

/// This conversion is only for errors of the caller's writer. For a file that the engine opens, use `Error::in_file`,
/// which names the file.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self { write_error: Some(error.kind()), ..Self::new(ErrorKind::Io, error.to_string()) }
    }
}

/// A `RecordBatchReader` must return Arrow's errors, so [`crate::Rows`] wraps the engine's. This unwraps them again.
impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        let text = error.to_string();
        if let ArrowError::ExternalError(cause) = error
            && let Ok(own) = cause.downcast::<Self>()
        {
            return *own;
        }
        Self::new(ErrorKind::Sql, text)
    }
}
