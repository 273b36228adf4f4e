//! Parsers for the payloads of the kernel's records, and of those that a merge adds. Each kind has its own file.
//!
//! A parser returns `None` if the payload is too short or its version is older than those it knows. Extra bytes at the
//! end are accepted, because Windows adds fields without raising the version.

mod address;
pub mod disk;
pub mod fault;
pub mod file;
pub mod image;
pub mod interrupt;
pub mod memory;
pub mod network;
pub mod parsed_record;
pub mod power;
pub mod process;
pub mod registry;
pub mod sample;
pub mod scheduling;
pub mod stack;
pub mod sysconfig;

pub use self::address::is_kernel_address;
