//! The payloads of the kernel's records, and of those that a merge adds. One file for each kind.
//!
//! A parser returns `None` for a payload that is too short or of a version before those known.
//! Extra bytes at the end are accepted, because payloads grow without a new version.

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

/// Kernel addresses have their top bit set.
#[inline]
pub fn is_kernel_address(address: u64, wide: bool) -> bool {
    address >> if wide { 63 } else { 31 } != 0
}
