//! Values as xperf prints them.

use xparq_lake::{Row, Value};

use crate::error::Result;
use crate::printable::printable;

/// What xperf prints for a name that it does not know.
pub const UNKNOWN: &str = "\"Unknown\"";

pub trait XperfFields {
    /// Any value. NULL prints as nothing.
    fn field(&self, column: &str) -> Result<String>;

    /// A column of nanoseconds or of milliseconds, in nanoseconds.
    fn ns(&self, column: &str) -> Result<Option<i64>>;

    /// A name, or [`UNKNOWN`].
    fn name(&self, column: &str) -> Result<String>;

    /// The bits of an address, an offset or flags.
    fn bits(&self, column: &str) -> Result<Option<u64>>;

    /// An id, or -1 if it is unknown.
    fn id(&self, column: &str) -> Result<i64>;

    /// Any value, right-aligned in ten characters.
    fn wide(&self, column: &str) -> Result<String> {
        Ok(format!("{:>10}", self.field(column)?))
    }

    /// A time in whole microseconds, or `unknown`.
    fn us_or(&self, column: &str, unknown: &str) -> Result<String> {
        Ok(self.ns(column)?.map_or_else(|| unknown.to_owned(), |ns| (ns / 1000).to_string()))
    }

    fn us(&self, column: &str) -> Result<String> {
        self.us_or(column, "")
    }

    /// A disk I/O's priority, as the number in its flags. Windows itself writes 0 for none.
    fn io_priority(&self) -> Result<u64> {
        Ok(self.bits("irp_flags")?.map_or(0, |flags| flags >> 17 & 7))
    }

    /// The row's process, as in `        demo.exe ( 912)`.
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
