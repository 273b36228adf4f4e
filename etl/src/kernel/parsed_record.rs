//! Parses the high-volume kernel records and classifies the rest. A caller that reads a trace twice uses this both
//! times, so that the passes agree on which records are valid.

use super::disk::DiskIo;
use super::fault::HardFault;
use super::interrupt::InterruptRun;
use super::sample::Sample;
use super::scheduling::{Switch, Wake};
use super::stack::StackHalf;
use super::sysconfig;
use crate::clock::TraceClock;
use crate::hooks;
use crate::payload::Payload;
use crate::record::{Family, Record};

pub enum ParsedRecord<'a> {
    Sample(Sample),
    Switch(Switch),
    SwitchBatch,
    Wake(Wake),
    Interrupt(InterruptRun),
    DiskIo(DiskIo),
    DiskInit {
        irp: u64,
    },
    HardFault(HardFault),
    Stack(StackHalf<'a>),
    /// A record that is not parsed here, such as a file operation or another provider's event.
    Other,
    /// A record that describes processes, files, the machine or the trace itself.
    Definition,
}

impl<'a> ParsedRecord<'a> {
    /// Parses a record that was logged at `ts_ns`. Returns `None` if it is malformed, or if it starts after `ts_ns`.
    #[inline(always)]
    pub fn parse(record: &Record<'a>, ts_ns: i64, clock: &TraceClock) -> Option<Self> {
        Some(match record.hook {
            hooks::SAMPLE => Self::Sample(Sample::parse(record)?),
            hooks::SWITCH => Self::Switch(Switch::parse(record)?),
            hooks::SWITCH_BATCH => Self::SwitchBatch,
            hooks::READY_THREAD => Self::Wake(Wake::parse(record)?),
            hooks::STACK | hooks::STACK_KEY_KERNEL | hooks::STACK_KEY_USER => {
                Self::Stack(StackHalf::parse(record, clock)?)
            }
            hooks::DPC | hooks::TIMER_DPC | hooks::THREADED_DPC | hooks::ISR | hooks::MSI_ISR | hooks::PASSIVE_ISR => {
                Self::Interrupt(InterruptRun::parse(record, clock).filter(|parsed| parsed.start_ns <= ts_ns)?)
            }
            hooks::DISK_READ | hooks::DISK_WRITE | hooks::DISK_FLUSH => Self::DiskIo(DiskIo::parse(record, clock)?),
            hooks::DISK_READ_INIT | hooks::DISK_WRITE_INIT | hooks::DISK_FLUSH_INIT => {
                Self::DiskInit { irp: record.payload().pointer()? }
            }
            hooks::HARD_FAULT => {
                Self::HardFault(HardFault::parse(record, clock).filter(|parsed| parsed.start_ns <= ts_ns)?)
            }
            _ if record.family != Family::Event && is_definition(record.family, record.hook, record.bytes) => {
                Self::Definition
            }
            _ => Self::Other,
        })
    }
}

#[inline(never)]
fn is_definition(family: Family, hook: u16, bytes: &[u8]) -> bool {
    use hooks::*;
    match family {
        Family::Classic => {
            let class = Payload::new(bytes, false).at(24).and_then(|mut rest| rest.guid());
            matches!(class, Some(IMAGE_ID_CLASS | SYSTEM_INFO_CLASS | SCHEMA_CLASS | WINSAT_CLASS))
        }
        Family::Event | Family::Wpp => false,
        Family::Kernel => match hook {
            LOGFILE_HEADER..=0x00FF | MARK | SAMPLING_CHANGE..=SAMPLING_END | STACK_KEY_EVICTED | STACK_KEY_RUNDOWN => {
                true
            }
            PROCESS_START..=PROCESS_DC_END | PROCESS_DEFUNCT | MEMORY_AT_EXIT | MEMORY_RUNDOWN => true,
            THREAD_START..=THREAD_DC_END | THREAD_SET_NAME => true,
            IMAGE_LOAD | IMAGE_GROUP_LOAD | IMAGE_UNLOAD..=IMAGE_DC_END => true,
            FILE_NAME | FILE_NAME_CREATE | FILE_NAME_DELETE | FILE_NAME_RUNDOWN => true,
            KEY_BLOCK_CREATE..=KEY_BLOCK_RUNDOWN_END => true,
            _ => sysconfig::parser(hook).is_some(),
        },
    }
}
