//! The records whose number grows with the length of a trace. Both passes read them here.

use super::disk::DiskIo;
use super::fault::HardFault;
use super::hooks;
use super::interrupt::Interrupt;
use super::sample::Sample;
use super::scheduling::{Switch, Wake};
use super::stack::StackHalf;
use crate::etl::clock::Clock;
use crate::etl::record::Record;

pub enum Activity<'a> {
    Sample(Sample),
    Switch(Switch),
    SwitchBatch,
    Wake(Wake),
    Interrupt(Interrupt),
    DiskIo(DiskIo),
    DiskInit {
        irp: u64,
    },
    HardFault(HardFault),
    Stack(StackHalf<'a>),
    /// A record of another kind.
    Other,
}

impl<'a> Activity<'a> {
    /// `None` if the record, logged at `ts_ns`, is malformed.
    #[inline(always)]
    pub fn parse(record: &Record<'a>, ts_ns: i64, clock: &Clock) -> Option<Self> {
        Some(match record.hook {
            hooks::SAMPLE => Self::Sample(Sample::parse(record)?),
            hooks::SWITCH => Self::Switch(Switch::parse(record)?),
            hooks::SWITCH_BATCH => Self::SwitchBatch,
            hooks::READY_THREAD => Self::Wake(Wake::parse(record)?),
            hooks::STACK | hooks::STACK_KEY_KERNEL | hooks::STACK_KEY_USER => {
                Self::Stack(StackHalf::parse(record, clock)?)
            }
            hooks::DPC | hooks::TIMER_DPC | hooks::THREADED_DPC | hooks::ISR | hooks::MSI_ISR => {
                Self::Interrupt(Interrupt::parse(record, clock).filter(|parsed| parsed.start_ns <= ts_ns)?)
            }
            hooks::DISK_READ | hooks::DISK_WRITE | hooks::DISK_FLUSH => Self::DiskIo(DiskIo::parse(record, clock)?),
            hooks::DISK_READ_INIT | hooks::DISK_WRITE_INIT | hooks::DISK_FLUSH_INIT => {
                Self::DiskInit { irp: record.payload().pointer()? }
            }
            hooks::HARD_FAULT => {
                Self::HardFault(HardFault::parse(record, clock).filter(|parsed| parsed.start_ns <= ts_ns)?)
            }
            _ => Self::Other,
        })
    }
}
