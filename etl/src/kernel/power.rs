//! Processors' idle and performance states.

use crate::hooks;
use crate::record::Record;

#[derive(Clone, Copy)]
pub struct PowerChange {
    pub kind: &'static str,
    pub state: u32,
    pub old_state: Option<u32>,
    /// The affected CPUs, as bits within the logging CPU's group of 64. `None` means the logging CPU itself.
    pub cpu_mask: Option<u64>,
}

impl PowerChange {
    pub fn parse(record: &Record) -> Option<Self> {
        let mut fields = record.payload();
        let (kind, state, old_state, cpu_mask) = match record.hook {
            hooks::FREQUENCY_CHANGE => {
                let (_type, new, old, status) = (fields.u32()?, fields.u32()?, fields.u32()?, fields.i32()?);
                // A negative status means that the change failed, so the frequency stayed the same.
                (status >= 0).then_some(("Frequency", new, Some(old), Some(fields.u64()?)))?
            }
            hooks::IDLE_STATE_CHANGE => ("IdleState", fields.u32()?, Some(fields.u32()?), Some(fields.u64()?)),
            hooks::IDLE_ENTER => ("IdleEnter", fields.u32()?, None, None),
            hooks::IDLE_EXIT => ("IdleExit", fields.u32()?, None, None),
            _ => return None,
        };
        (cpu_mask != Some(0)).then_some(Self { kind, state, old_state, cpu_mask })
    }

    pub fn cpus(&self, logging_cpu: u16) -> impl Iterator<Item = u16> + use<> {
        let mask = self.cpu_mask.unwrap_or(1 << (logging_cpu % 64));
        (0..64).filter(move |bit| mask >> bit & 1 == 1).map(move |bit| logging_cpu / 64 * 64 + bit)
    }
}
