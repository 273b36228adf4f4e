//! Formats a row's values as xperf prints them.

use xparq_lake::{Row, Value};

use crate::error::Result;
use crate::printable::printable;

/// What xperf prints for a name that it does not know.
pub const UNKNOWN: &str = "\"Unknown\"";

pub trait XperfFields {
    /// Formats a value of any type. NULL becomes the empty string.
    fn field(&self, column: &str) -> Result<String>;

    /// Reads a time in nanoseconds, converting it if the column's name ends in `_ms`. Returns `None` for NULL.
    fn ns(&self, column: &str) -> Result<Option<i64>>;

    /// Reads a name, and returns [`UNKNOWN`] for NULL.
    fn name(&self, column: &str) -> Result<String>;

    /// Reads an address, an offset or flags as unsigned bits. Returns `None` for NULL.
    fn bits(&self, column: &str) -> Result<Option<u64>>;

    /// Reads an id, and returns -1 for NULL.
    fn id(&self, column: &str) -> Result<i64>;

    /// Formats a value of any type, right-aligned in ten characters.
    fn wide(&self, column: &str) -> Result<String> {
        Ok(format!("{:>10}", self.field(column)?))
    }

    /// Formats a time in whole microseconds, and returns `unknown` for NULL.
    fn us_or(&self, column: &str, unknown: &str) -> Result<String> {
        Ok(self.ns(column)?.map_or_else(|| unknown.to_owned(), |ns| (ns / 1000).to_string()))
    }

    fn us(&self, column: &str) -> Result<String> {
        self.us_or(column, "")
    }

    /// Reads a disk I/O's priority from its IRP flags. Unknown flags give 0, which is what Windows writes for no
    /// priority.
    fn io_priority(&self) -> Result<u64> {
        Ok(self.bits("irp_flags")?.map_or(0, |flags| flags >> 17 & 7))
    }

    /// Formats the row's process, as in `        demo.exe ( 912)`.
    fn process(&self) -> Result<String> {
        Ok(format!("{:>16} ({:>4})", self.name("process_name")?, self.id("pid")?))
    }
}

impl XperfFields for Row {
    fn field(&self, column: &str) -> Result<String> {
        Ok(match self.get(column)? {
            Value::Text(text) => printable(text),
            other => other.to_string(),
        })
    }

    fn ns(&self, column: &str) -> Result<Option<i64>> {
        if column.ends_with("_ms") {
            return Ok(self.optional::<f64>(column)?.map(|ms| (ms * 1e6).round() as i64));
        }
        Ok(self.optional(column)?)
    }

    fn name(&self, column: &str) -> Result<String> {
        Ok(self.optional(column)?.map_or_else(|| UNKNOWN.to_owned(), printable))
    }

    fn bits(&self, column: &str) -> Result<Option<u64>> {
        Ok(match self.get(column)? {
            Value::Int(number) => Some(number as u64),
            _ => self.optional(column)?,
        })
    }

    fn id(&self, column: &str) -> Result<i64> {
        Ok(self.optional(column)?.unwrap_or(-1))
    }
}
