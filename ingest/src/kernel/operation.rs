//! The kernel's records of single operations. One that cannot be read goes to `events` as it is.

use super::file::{FileEnd, FileOperation};
use super::memory::{Allocation, PageFault};
use super::network::Packet;
use super::power::PowerChange;
use super::registry::RegistryOperation;
use super::sample::CounterSample;
use crate::etl::clock::Clock;
use crate::etl::record::Record;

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
            0x044C => Self::FileEnd(FileEnd::parse(record)?),
            0x0440..=0x0451 => Self::File(FileOperation::parse(record)?),
            0x090A..=0x091D => Self::Registry(RegistryOperation::parse(record, clock)?),
            0x0F33 => Self::SyscallEnter { routine: record.payload().pointer()? },
            0x0F34 => Self::SyscallExit { status: record.payload().u32()? },
            0x0262 | 0x0263 => Self::Allocation(Allocation::parse(record)?),
            0x020A..=0x020F => Self::PageFault(PageFault::parse(record)?),
            0x060A..=0x0622 | 0x080A..=0x0822 => Self::Packet(Packet::parse(record)?),
            0x1233..=0x123A => Self::Power(PowerChange::parse(record)?),
            0x0F2F => Self::Counter(CounterSample::parse(record)?),
            _ => return None,
        })
    }
}
