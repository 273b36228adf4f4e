//! Context switches, waits and wake-ups.

use std::io::{Seek, Write};

use self::reason::Reason;
use crate::code::Stack;
use crate::handles::Thread;
use crate::machine::Machine;
use crate::truth::{State, StateChange, TrueSwitch};

/// Wait reasons, each as the kernel's code and its name.
pub mod reason {
    pub type Reason = (u8, &'static str);

    pub const EXECUTIVE: Reason = (0, "Executive");
    pub const DELAY_EXECUTION: Reason = (4, "DelayExecution");
    pub const USER_REQUEST: Reason = (6, "UserRequest");
    pub const WR_QUEUE: Reason = (15, "WrQueue");
    pub const WR_PAGE_IN: Reason = (9, "WrPageIn");
    pub const WR_USER_REQUEST: Reason = (13, "WrUserRequest");
    pub const WR_LPC_RECEIVE: Reason = (16, "WrLpcReceive");
    pub const WR_LPC_REPLY: Reason = (17, "WrLpcReply");
    /// Windows logs this wait with a state of its own.
    pub const WR_PROCESS_IN_SWAP: Reason = (23, "WrProcessInSwap");
}

const READY: u8 = 1;
const RUNNING: u8 = 2;
const TERMINATED: u8 = 4;
pub(crate) const WAITING: u8 = 5;
const WAITING_FOR_SWAP: u8 = 9;

/// How Windows logs a thread that loses its CPU but can still run.
#[derive(Clone, Copy, Debug)]
pub struct Preemption {
    /// Ready (1), Running (2), Standby (3) or DeferredReady (7).
    pub state: u8,
    /// From WrQuantumEnd (30) to WrYieldExecution (33).
    pub reason: u8,
}

#[derive(Clone, Copy)]
enum SwitchOutCause {
    Preempted(Preemption),
    Waits(Reason),
}

impl<W: Write + Seek> Machine<W> {
    pub fn cpu_of(&self, thread: Thread) -> Option<u16> {
        self.threads[thread.0].cpu
    }

    pub fn running_on(&self, cpu: u16) -> Option<Thread> {
        self.cpus[usize::from(cpu)].running
    }

    /// Sets the thread's stack from now on, which its samples, wake-ups and next switch-in show.
    pub fn call(&mut self, thread: Thread, stack: &Stack) -> &mut Self {
        if self.threads[thread.0].stack.0.user != stack.0.user || stack.0.kernel.is_empty() {
            self.finish_walk(thread);
        }
        self.threads[thread.0].stack = stack.clone();
        self
    }

    /// Gives `cpu` to the thread. Whoever had it is preempted.
    pub fn run(&mut self, cpu: u16, thread: Thread) {
        self.preempt(cpu, Some(thread), Preemption { state: READY, reason: 32 });
    }

    /// Preempts the thread on `cpu`. If `next` is `None` the CPU goes idle, as when the thread moves to another CPU.
    pub fn preempt(&mut self, cpu: u16, next: Option<Thread>, preemption: Preemption) {
        self.switch(cpu, next, SwitchOutCause::Preempted(preemption));
    }

    /// The thread blocks, and its CPU goes idle.
    pub fn wait(&mut self, thread: Thread, reason: Reason) {
        self.switch(self.cpu_of(thread).expect("only a running thread can wait"), None, SwitchOutCause::Waits(reason));
    }

    /// The thread blocks, and `next` gets its CPU.
    pub fn wait_for(&mut self, thread: Thread, reason: Reason, next: Thread) {
        self.switch(
            self.cpu_of(thread).expect("only a running thread can wait"),
            Some(next),
            SwitchOutCause::Waits(reason),
        );
    }

    /// Has the running thread `waker` wake `woken`. If `woken` is still running, the script must make it wait at once,
    /// and that wait has no length.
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
        let wake_up = TrueSwitch {
            ready_ns: Some(self.now_ns),
            waker,
            ready_stack: stack.0.text.clone(),
            ..TrueSwitch::default()
        };
        let thread = &mut self.threads[woken.0];
        if thread.cpu.is_some() {
            thread.early_wake_up = Some(wake_up);
        } else if thread.off_cpu.ready_ns.is_none() {
            let TrueSwitch { last_switch_out_ns, wait_reason, .. } = thread.off_cpu;
            thread.off_cpu = TrueSwitch { last_switch_out_ns, wait_reason, ..wake_up };
            self.change_state(woken, State::Ready, self.running_on(cpu).filter(|_| !in_dpc));
        }
    }

    fn change_state(&mut self, thread: Thread, state: State, waker: Option<Thread>) {
        if self.format.keeps_truth {
            self.truth.changes.push(StateChange {
                ts_ns: self.now_ns,
                thread,
                tid: self.threads[thread.0].tid,
                state,
                waker,
            });
        }
    }

    fn switch(&mut self, cpu: u16, new: Option<Thread>, cause: SwitchOutCause) {
        let now_ns = self.now_ns;
        let old = self.running_on(cpu);
        let mut state = RUNNING;
        let mut reason_code = 0;
        if let Some(thread) = old {
            let old = &mut self.threads[thread.0];
            let early_wake_up = old.early_wake_up.take();
            let mut off_cpu = TrueSwitch { ready_ns: Some(now_ns), ..TrueSwitch::default() };
            match cause {
                SwitchOutCause::Preempted(preemption) => (state, reason_code) = (preemption.state, preemption.reason),
                SwitchOutCause::Waits(reason) => {
                    state = if reason == reason::WR_PROCESS_IN_SWAP { WAITING_FOR_SWAP } else { WAITING };
                    reason_code = reason.0;
                    off_cpu = early_wake_up
                        .map(|wake_up| TrueSwitch { ready_ns: Some(now_ns), ..wake_up })
                        .unwrap_or_default();
                    // A compact switch has room for a state or a reason, not for both.
                    off_cpu.wait_reason = (state == WAITING || !self.format.compact_switches).then_some(reason.1);
                }
            }
            state = if old.is_alive { state } else { TERMINATED };
            let new_state = if off_cpu.ready_ns.is_some() { State::Ready } else { State::Waiting };
            old.cpu = None;
            old.off_cpu = TrueSwitch { last_switch_out_ns: Some(now_ns), ..off_cpu };
            self.change_state(thread, new_state, None);
        }
        if let Some(new) = new {
            self.change_state(new, State::Running, None);
        }
        let mut off_cpu = TrueSwitch::default();
        let mut stack = Stack::default();
        if let Some(new) = new.map(|new| &mut self.threads[new.0]) {
            assert!(new.cpu.replace(cpu).is_none(), "thread {} is running already", new.tid);
            off_cpu = std::mem::take(&mut new.off_cpu);
            stack = new.stack.clone();
        }

        let (_, old_tid) = self.ids(old);
        let (pid, tid) = self.ids(new);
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
            let process_name = self.process_of(new).name.clone();
            let stack = stack.0.text.clone();
            self.truth.switches.push(TrueSwitch { ts_ns: now_ns, cpu, pid, tid, process_name, stack, ..off_cpu });
        }
    }
}
