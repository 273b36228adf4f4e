//! Compact context switches, which each CPU logs in batches.

use std::io::{Seek, Write};

use crate::fields::Fields;
use crate::machine::Machine;
use crate::scheduler::WAITING;
use crate::state::SwitchBatch;

const BASE_PRIORITY: u8 = 6;
const PRIORITY: u64 = 8;

impl<W: Write + Seek> Machine<W> {
    pub(crate) fn add_to_batch(&mut self, cpu: u16, old_tid: u32, state: u8, reason: u8) {
        let ticks = self.ticks();
        let batch = &self.cpus[usize::from(cpu)].batch;
        if batch.packets.len() > 300 || batch.tids.len() == 16 || ticks - batch.last_ticks >= 1 << 30 {
            self.flush_batch(cpu);
        }
        let reason_count = match self.format.os_build {
            7601 => 37,
            9200 | 15063 => 39,
            16299 | 19041 => 40,
            22000 => 41,
            22621 => 42,
            26100 => 43,
            other => panic!("the number of wait reasons in build {other} is not known"),
        };
        let batch = &mut self.cpus[usize::from(cpu)].batch;
        if batch.packets.is_empty() {
            (batch.first_ticks, batch.last_ticks) = (ticks, ticks);
        }
        let delta = (ticks - std::mem::replace(&mut batch.last_ticks, ticks)) as u64;
        if old_tid != 0 && !batch.tids.contains(&old_tid) {
            batch.tids.push(old_tid);
        }
        let code = u64::from(if state == WAITING { reason } else { reason_count + state });
        let (packet, size) = match batch.tids.iter().position(|&tid| tid == old_tid).map(|index| index as u64) {
            None if delta < 1 << 14 => (delta << 2, 2),
            None => (1 | delta << 2, 4),
            Some(index) if delta < 1 << 12 => {
                (2 | index << 2 | (PRIORITY - u64::from(BASE_PRIORITY)) << 6 | code << 9 | delta << 15, 4)
            }
            Some(index) => (3 | delta << 2 | index << 32 | code << 36 | PRIORITY << 42 | 77 << 47, 8),
        };
        batch.packets.extend(&packet.to_le_bytes()[..size]);
    }

    pub(crate) fn flush_batch(&mut self, cpu: u16) {
        let SwitchBatch { first_ticks, mut tids, packets, .. } = std::mem::take(&mut self.cpus[usize::from(cpu)].batch);
        if !packets.is_empty() {
            tids.resize(16, 0);
            let table = tids.into_iter().fold(self.fields().i64(first_ticks), Fields::u32).raw(&[BASE_PRIORITY; 16]);
            self.log(cpu, 0x0525, 2, table.raw(&packets));
        }
    }
}
