//! Logs stacks as kernel and user halves, with deferred user stacks and the stack cache.

use std::io::{Seek, Write};

use crate::code::Stack;
use crate::handles::Thread;
use crate::machine::Machine;

const FIRST_KEY: u64 = 0xFFFF_B000_9000_0000;

impl<W: Write + Seek> Machine<W> {
    /// Logs the stack of the event that was just logged.
    pub(crate) fn walk_stack(&mut self, cpu: u16, thread: Option<Thread>, stack: &Stack) {
        self.log_half(cpu, thread, self.now_ns, &stack.0.kernel, 0x1825);
        match thread
            .filter(|_| self.format.deferred_user_stacks && !stack.0.kernel.is_empty() && !stack.0.user.is_empty())
        {
            Some(thread) => _ = self.threads[thread.0].walk_pending_since.get_or_insert(self.now_ns),
            None => self.log_half(cpu, thread, self.now_ns, &stack.0.user, 0x1826),
        }
    }

    /// Logs the thread's deferred user half, if it has one, as Windows does when a thread leaves the kernel.
    pub(crate) fn finish_walk(&mut self, thread: Thread) {
        if let Some(event_ns) = self.threads[thread.0].walk_pending_since.take() {
            let stack = self.threads[thread.0].stack.clone();
            self.log_half(self.cpu_of(thread).unwrap_or(0), Some(thread), event_ns, &stack.0.user, 0x1826);
        }
    }

    fn log_half(&mut self, cpu: u16, thread: Option<Thread>, event_ns: i64, addresses: &[u64], key_hook: u16) {
        if addresses.is_empty() {
            return;
        }
        let (pid, tid) = self.ids(thread);
        let event = self.fields().i64(self.format.ticks(event_ns)).u32(pid).u32(tid);
        match self.key_for(cpu, addresses) {
            Some(key) => self.log(cpu, key_hook, 2, event.pointer(key)),
            None => self.log(cpu, 0x1820, 2, event.pointers(addresses)),
        }
    }

    fn key_for(&mut self, cpu: u16, addresses: &[u64]) -> Option<u64> {
        let capacity = self.format.stack_cache.filter(|_| addresses.len() >= 4)?;
        let slots = &mut self.stack_cache.0;
        let slot = match slots.iter().position(|slot| slot.0 == addresses) {
            Some(cached) => cached,
            None if slots.len() < capacity => {
                slots.push(Default::default());
                slots.len() - 1
            }
            None => {
                // A real cache is too large to evict a stack in the tick in which it was used.
                let oldest =
                    (0..capacity).min_by_key(|&slot| slots[slot].1).filter(|&slot| slots[slot].1 < self.now_ns)?;
                self.log_key(cpu, 0x1823, oldest);
                oldest
            }
        };
        self.stack_cache.0[slot] = (addresses.to_vec(), self.now_ns);
        Some(FIRST_KEY + 64 * slot as u64)
    }

    fn log_key(&mut self, cpu: u16, hook: u16, slot: usize) {
        self.log(
            cpu,
            hook,
            2,
            self.fields().pointer(FIRST_KEY + 64 * slot as u64).pointers(&self.stack_cache.0[slot].0),
        );
    }

    pub(crate) fn log_key_rundown(&mut self) {
        (0..self.stack_cache.0.len()).for_each(|slot| self.log_key(0, 0x1824, slot));
    }
}
