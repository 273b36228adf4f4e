use std::fmt::Display;
use std::path::Path;

use datafusion::error::DataFusionError;

/// Why a lake could not be opened or a query not answered.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    is_usage: bool,
    lacks_events: bool,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), is_usage: false, lacks_events: false }
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self { is_usage: true, ..Self::new(message) }
    }

    pub(crate) fn no_events(message: impl Display) -> Self {
        Self { lacks_events: true, ..Self::new(message) }
    }

    /// No chosen trace has the events that a report needs.
    pub fn lacks_events(&self) -> bool {
        self.lacks_events
    }

    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::new(format!("{}: {cause}", path.display()))
    }

    /// The request makes no sense for any lake, as with an unknown report or option.
    pub fn is_usage(&self) -> bool {
        self.is_usage
    }
}

impl From<xparq_storage::Error> for Error {
    fn from(error: xparq_storage::Error) -> Self {
        Self::new(error)
    }
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        Self::new(error.strip_backtrace())
    }
}
