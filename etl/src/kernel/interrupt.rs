//! DPCs and ISRs, which are logged when they end.

use crate::clock::TraceClock;
use crate::hooks;
use crate::record::Record;

pub const INTERRUPT_KINDS: [&str; 4] = ["DPC", "TimerDPC", "ThreadedDPC", "ISR"];

/// The kind of a DPC or ISR. The variants are in the order of [`INTERRUPT_KINDS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterruptKind {
    Dpc,
    TimerDpc,
    ThreadedDpc,
    Isr,
}

#[derive(Clone, Copy, Debug)]
pub struct InterruptRun {
    pub start_ns: i64,
    pub routine: u64,
    pub kind: InterruptKind,
    /// The interrupt vector of an ISR. It is 0 for a DPC.
    pub vector: u16,
    pub wide: bool,
}

impl InterruptRun {
    #[inline(always)]
    pub fn parse(record: &Record, clock: &TraceClock) -> Option<Self> {
        let mut fields = record.payload();
        let (start_ns, routine) = (clock.ns(fields.i64()?)?, fields.pointer()?);
        let (kind, vector) = match record.hook {
            hooks::DPC => (InterruptKind::Dpc, 0),
            hooks::TIMER_DPC => (InterruptKind::TimerDpc, 0),
            hooks::THREADED_DPC => (InterruptKind::ThreadedDpc, 0),
            _ => {
                let (_claimed, low) = (fields.u8()?, fields.u8()?);
                (InterruptKind::Isr, u16::from_le_bytes([low, fields.u8().unwrap_or_default()]))
            }
        };
        Some(Self { start_ns, routine, kind, vector, wide: record.wide })
    }
}
