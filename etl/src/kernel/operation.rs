//! The kernel's records of single operations. One that cannot be read goes to `events` as it is.

use super::file::{FileEnd, FileOperation};
use super::memory::{Allocation, PageFault};
use super::network::Packet;
use super::power::PowerChange;
use super::registry::RegistryOperation;
use super::sample::CounterSample;
use crate::clock::Clock;
use crate::hooks::*;
use crate::record::Record;

pub enum Operation<'a> {
    File(FileOperation<'a>),
    FileEnd(FileEnd),
    Registry(RegistryOperation<'a>),
    SyscallEnter { routine: u64 },
    SyscallExit { status: u32 },
    Allocation(Allocation),
    PageFault(PageFault),
    Packet(Packet),
    Power(PowerChange),
    Counter(CounterSample),
}

impl<'a> Operation<'a> {
    pub fn parse(record: &Record<'a>, clock: &Clock) -> Option<Self> {
        Some(match record.hook {
            FILE_OPERATION_END => Self::FileEnd(FileEnd::parse(record)?),
            FILE_CREATE..=FILE_LINK_PATH => Self::File(FileOperation::parse(record)?),
            FIRST_REGISTRY..=LAST_REGISTRY => Self::Registry(RegistryOperation::parse(record, clock)?),
            SYSCALL_ENTER => Self::SyscallEnter { routine: record.payload().pointer()? },
            SYSCALL_EXIT => Self::SyscallExit { status: record.payload().u32()? },
            VIRTUAL_ALLOC | VIRTUAL_FREE => Self::Allocation(Allocation::parse(record)?),
            FIRST_FAULT..=LAST_FAULT => Self::PageFault(PageFault::parse(record)?),
            FIRST_TCP..=LAST_TCP | FIRST_UDP..=LAST_UDP => Self::Packet(Packet::parse(record)?),
            FREQUENCY_CHANGE..=IDLE_EXIT => Self::Power(PowerChange::parse(record)?),
            PMC_SAMPLE => Self::Counter(CounterSample::parse(record)?),
            _ => return None,
        })
    }
}
