//! The container format: buffers, records and time. It knows no payload but the logfile header's.

pub mod buffer;
pub mod clock;
pub mod guid;
pub mod logfile;
pub mod payload;
pub mod record;
pub mod xpress;
