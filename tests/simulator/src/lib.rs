//! Scripts a Windows machine, writes its trace as a true `.etl` file, and knows the right answers.
//!
//! It shares no code with the decoder, so that one's mistakes cannot hide the other's.
//!
//! ```
//! use xparq_simulator::{Format, Machine, ms, reason};
//!
//! let mut machine = Machine::new(Format::default());
//! let app = machine.process(100, "app.exe");
//! let (reader, writer) = (machine.thread(app, 101), machine.thread(app, 102));
//! machine.at(ms(1)).run(0, reader);
//! machine.at(ms(2)).wait(reader, reason::USER_REQUEST);
//! machine.at(ms(3)).run(1, writer);
//! machine.at(ms(7)).wake(writer, reader);
//! machine.at(ms(8)).run(0, reader);
//! let (etl, truth) = machine.finish();
//! assert_eq!(truth.switches.last().unwrap().ready_ns, Some(ms(7)));
//! # assert!(!etl.is_empty());
//! ```

mod buffers;
mod code;
mod compact;
pub mod demo;
mod devices;
mod format;
pub mod lab;
mod lifetimes;
mod log;
mod machine;
mod providers;
pub mod random;
mod ready_made;
mod scheduler;
mod stack_walks;
mod truth;
mod xpress;

pub use code::{Frame, Image, Stack};
pub use devices::{Interrupt, Io, Operation};
pub use format::{Clock, Format, Header};
pub use log::Fields;
pub use machine::{Machine, Process, Thread};
pub use providers::{Event, Property};
pub use ready_made::{busy_trace, random_format, random_trace};
pub use scheduler::{Preemption, reason};
pub use truth::{State, StateChange, TrueInterrupt, TrueIo, TrueSample, TrueSwitch, Truth};

pub const fn us(microseconds: i64) -> i64 {
    microseconds * 1000
}

pub const fn ms(milliseconds: i64) -> i64 {
    milliseconds * 1_000_000
}
