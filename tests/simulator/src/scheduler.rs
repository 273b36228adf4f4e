//! Who runs where, who waits, and who wakes whom.

use std::io::{Seek, Write};

use self::reason::Reason;
use crate::code::Stack;
use crate::machine::{Machine, Thread};
use crate::truth::TrueSwitch;

/// Why a thread waits: the kernel's code, and its name.
pub mod reason {
    pub type Reason = (u8, &'static str);

    pub const EXECUTIVE: Reason = (0, "Executive");
    pub const DELAY_EXECUTION: Reason = (4, "DelayExecution");
    pub const USER_REQUEST: Reason = (6, "UserRequest");
    pub const WR_QUEUE: Reason = (15, "WrQueue");
    pub const WR_LPC_REPLY: Reason = (17, "WrLpcReply");
}

const READY: u8 = 1;
const RUNNING: u8 = 2;
const TERMINATED: u8 = 4;
pub(crate) const WAITING: u8 = 5;
const WR_PREEMPTED: u8 = 32;

impl<W: Write + Seek> Machine<W> {
    pub fn cpu_of(&self, thread: Thread) -> Option<u16> {
        self.threads[thread.0].cpu
    }

    pub fn running_on(&self, cpu: u16) -> Option<Thread> {
        self.cpus[usize::from(cpu)].running
    }

    /// The thread is in this code from now on: its samples, wake-ups and next switch-in show it.
    pub fn call(&mut self, thread: Thread, stack: &Stack) -> &mut Self {
        if self.threads[thread.0].stack.0.user != stack.0.user || stack.0.kernel.is_empty() {
            self.finish_walk(thread);
        }
        self.threads[thread.0].stack = stack.clone();
        self
    }

    /// Gives `cpu` to the thread. Whoever had it is preempted.
    pub fn run(&mut self, cpu: u16, thread: Thread) {
        self.switch(cpu, Some(thread), None);
    }

    /// The thread blocks, and its CPU goes idle.
    pub fn wait(&mut self, thread: Thread, reason: Reason) {
        self.switch(self.cpu_of(thread).expect("only a running thread can wait"), None, Some(reason));
    }

    /// The thread blocks, and `next` gets its CPU.
    pub fn wait_for(&mut self, thread: Thread, reason: Reason, next: Thread) {
        self.switch(self.cpu_of(thread).expect("only a running thread can wait"), Some(next), Some(reason));
    }

    pub fn wake(&mut self, waker: Thread, woken: Thread) {
        let stack = self.threads[waker.0].stack.clone();
        self.log_wake(self.cpu_of(waker).expect("only a running thread can wake another"), woken, &stack, false);
    }

    /// A DPC on `cpu`, with this kernel stack, wakes the thread.
    pub fn wake_from_dpc(&mut self, cpu: u16, woken: Thread, stack: &Stack) {
        self.log_wake(cpu, woken, stack, true);
    }

    fn log_wake(&mut self, cpu: u16, woken: Thread, stack: &Stack, in_dpc: bool) {
        if !self.format.wake_ups {
            return;
        }
        self.log(cpu, 0x0532, 2, self.fields().u32(self.threads[woken.0].tid).raw(&[1, 1, in_dpc.into(), 0]));
        self.walk_stack(cpu, self.running_on(cpu), stack);
        let waker = Some((self.ids_on(cpu).1, in_dpc));
        let off_cpu = &mut self.threads[woken.0].off_cpu;
        if off_cpu.ready_ns.is_none() {
            (off_cpu.ready_ns, off_cpu.waker, off_cpu.ready_stack) = (Some(self.now_ns), waker, stack.0.text.clone());
        }
    }

    fn switch(&mut self, cpu: u16, new: Option<Thread>, reason: Option<Reason>) {
        let (now_ns, old) = (self.now_ns, self.running_on(cpu));
        let (mut state, mut reason_code) = (RUNNING, 0);
        if let Some(old) = old.map(|old| &mut self.threads[old.0]) {
            (state, reason_code) = reason.map_or((READY, WR_PREEMPTED), |reason| (WAITING, reason.0));
            state = if old.is_alive { state } else { TERMINATED };
            let (ready_ns, wait_reason) = (reason.is_none().then_some(now_ns), reason.map(|reason| reason.1));
            (old.cpu, old.off_cpu) =
                (None, TrueSwitch { last_switch_out_ns: Some(now_ns), ready_ns, wait_reason, ..TrueSwitch::default() });
        }
        let (mut off_cpu, mut stack) = (TrueSwitch::default(), Stack::default());
        if let Some(new) = new.map(|new| &mut self.threads[new.0]) {
            assert!(new.cpu.replace(cpu).is_none(), "thread {} is running already", new.tid);
            (off_cpu, stack) = (std::mem::take(&mut new.off_cpu), new.stack.clone());
        }

        let ((_, old_tid), (pid, tid)) = (self.ids(old), self.ids(new));
        if self.format.compact_switches {
            self.add_to_batch(cpu, old_tid, state, reason_code);
        } else {
            self.log(
                cpu,
                0x0524,
                2,
                self.fields().u32(tid).u32(old_tid).raw(&[9, 8, 0, 0, reason_code, 1, state, 0]).zeros(8),
            );
        }
        self.cpus[usize::from(cpu)].running = new;
        self.walk_stack(cpu, new, &stack);

        if self.format.keeps_truth {
            if let Some(previous) = self.cpus[usize::from(cpu)].last_switch.replace(self.truth.switches.len()) {
                self.truth.switches[previous].run_ns = Some(now_ns - self.truth.switches[previous].ts_ns);
            }
            let (process_name, stack) = (self.process_of(new).name.clone(), stack.0.text.clone());
            self.truth.switches.push(TrueSwitch { ts_ns: now_ns, cpu, pid, tid, process_name, stack, ..off_cpu });
        }
    }
}
