//! A machine that does random things, for property tests and benchmarks.

use std::io::{Seek, Write};

use fastrand::Rng;

use crate::code::{Frame, Image, Stack};
use crate::devices::{Io, Operation};
use crate::handles::{Process, Thread};
use crate::machine::Machine;
use crate::scheduler::{Preemption, reason};
use crate::state::Interrupt;
use crate::truth::State;

const REASONS: [reason::Reason; 4] =
    [reason::EXECUTIVE, reason::USER_REQUEST, reason::WR_QUEUE, reason::DELAY_EXECUTION];

/// What the machine runs.
#[derive(Clone, Debug)]
pub struct Workload {
    pub seed: u64,
    pub processes: usize,
    pub threads_per_process: usize,
    /// The number of distinct stacks in each process.
    pub stacks_per_process: usize,
    pub stack_depth: std::ops::RangeInclusive<usize>,
    /// The number of addresses in each image from which the stacks are made.
    pub call_sites: u64,
    /// The percentage of steps that are interrupts, disk I/O, or threads that end and start.
    pub other_steps_pct: u32,
    /// Whether to add the irregularities of a real machine: preempted threads leave in any runnable state, some waits
    /// have state 9, some wake-ups are logged before their switch-out, and some stacks are deeper than Windows walks.
    pub is_untidy: bool,
}

impl Workload {
    /// Returns a workload of a dozen threads that has every kind of step.
    pub fn small(seed: u64) -> Self {
        Self {
            seed,
            processes: 3,
            threads_per_process: 4,
            stacks_per_process: 12,
            stack_depth: 4..=12,
            call_sites: 20,
            other_steps_pct: 25,
            is_untidy: true,
        }
    }
}

struct RandomThread {
    thread: Thread,
    tid: u32,
    process: usize,
    state: State,
    /// The time of its last switch-in or event. In that same tick it neither leaves its CPU nor changes its stack,
    /// because the trace could not show the order.
    last_event_ns: i64,
}

pub struct RandomMachine<W> {
    pub machine: Machine<W>,
    rng: Rng,
    other_steps_pct: u32,
    is_untidy: bool,
    processes: Vec<(Process, Vec<Stack>)>,
    threads: Vec<RandomThread>,
    on_cpu: Vec<Option<usize>>,
    dpc_stack: Stack,
    routines: Vec<Frame>,
    in_flight: Vec<Io>,
}

impl<W: Write + Seek> RandomMachine<W> {
    pub fn new(mut machine: Machine<W>, workload: &Workload) -> Self {
        let mut rng = Rng::with_seed(workload.seed);
        let kernel = Image::driver("ntoskrnl.exe", 0);
        machine.driver(&kernel);
        machine.idle_stack = Stack::of(&[kernel.at(0x10), kernel.at(0x20)]);
        let mut processes = Vec::new();
        let mut threads = Vec::new();
        for number in 0..workload.processes {
            let process = machine.process(1000 + 4 * number as u32, &format!("app{number}.exe"));
            // Every process has its own program at the same address, so an address alone does not identify code.
            let images = [
                Image::user(&format!("App{number}.exe"), 0x40_0000),
                Image::user("shared.dll", 0x1000_0000 + 0x20_0000 * number as u64),
            ];
            images.iter().for_each(|image| machine.image(process, image));
            let sites =
                |image: &Image| (0..workload.call_sites).map(|site| image.at(0x1000 + 24 * site)).collect::<Vec<_>>();
            let user_sites = [sites(&images[0]), sites(&images[1])].concat();
            let kernel_sites = sites(&kernel);
            let mut stacks = call_tree(&mut rng, workload, &user_sites, &kernel_sites, machine.format.keeps_truth);
            if workload.is_untidy && machine.format.buffer_size >= 2048 {
                let recursion = user_sites.iter().cycle().take(rng.usize(192..220)).chain(&kernel_sites[..2]);
                stacks.push(Stack::of(&recursion.cloned().collect::<Vec<_>>()));
            }
            for _ in 0..workload.threads_per_process {
                let tid = 20_000 + 4 * threads.len() as u32;
                let thread = machine.thread(process, tid);
                machine.call(thread, &stacks[0]);
                threads.push(RandomThread {
                    thread,
                    tid,
                    process: number,
                    state: State::Waiting,
                    last_event_ns: i64::MIN,
                });
            }
            processes.push((process, stacks));
        }
        let routines: Vec<Frame> = (1..6).map(|number| kernel.at(0x100 * number)).collect();
        let on_cpu = vec![None; machine.cpus.len()];
        let dpc_stack = Stack::of(&routines);
        Self {
            machine,
            rng,
            other_steps_pct: workload.other_steps_pct,
            is_untidy: workload.is_untidy,
            processes,
            threads,
            on_cpu,
            dpc_stack,
            routines,
            in_flight: Vec::new(),
        }
    }

    /// Takes one random step. A third of the steps take no time, so that many events share a tick.
    pub fn step(&mut self) {
        let ticks = if self.rng.u8(..3) == 0 { 0 } else { 1 << self.rng.u32(..7) | self.rng.i64(0..4) };
        let stall = if self.rng.u32(..500) == 0 { 40_000 } else { 0 };
        let now_ns = self.machine.after(100 * (ticks + stall)).now_ns();
        let cpu = self.rng.usize(..self.on_cpu.len());
        let other = self.rng.usize(..self.threads.len());
        let running = self.on_cpu[cpu];
        if self.rng.u32(..100) < self.other_steps_pct {
            return self.other_step(cpu, running);
        }
        let may_leave = running.is_none_or(|running| self.threads[running].last_event_ns < now_ns)
            && self.machine.interrupt_depth(cpu as u16) == 0;
        match (self.threads[other].state, running) {
            (State::Waiting, Some(waker)) if self.rng.u8(..8) > 0 => {
                self.change_stack(waker);
                self.machine.wake(self.threads[waker].thread, self.threads[other].thread);
                self.threads[waker].last_event_ns = self.machine.now_ns();
                self.threads[other].state = State::Ready;
            }
            (State::Waiting, None) => {
                self.machine.wake_from_dpc(cpu as u16, self.threads[other].thread, &self.dpc_stack);
                self.threads[other].state = State::Ready;
            }
            (State::Ready, _) if may_leave => self.switch(cpu, Some(other)),
            (_, Some(_)) if may_leave => self.switch(cpu, None),
            _ => {}
        }
    }

    fn change_stack(&mut self, index: usize) {
        let RandomThread { thread, process, last_event_ns, .. } = self.threads[index];
        if last_event_ns < self.machine.now_ns() && self.rng.u8(..4) > 0 {
            let stacks = &self.processes[process].1;
            self.machine.after(100).call(thread, &stacks[self.rng.usize(..stacks.len())]).after(100);
        }
    }

    fn switch(&mut self, cpu: usize, next: Option<usize>) {
        let old = std::mem::replace(&mut self.on_cpu[cpu], next);
        let may_go_idle = self.is_untidy && old.is_some();
        let mut reason = ((next.is_none() && !may_go_idle) || self.rng.u8(..4) > 0)
            .then(|| REASONS[self.rng.usize(..REASONS.len())]);
        if self.is_untidy && reason.is_some() && self.rng.u8(..8) == 0 {
            reason = Some(reason::WR_PROCESS_IN_SWAP);
        }
        if let Some(old) = old {
            self.change_stack(old);
            self.threads[old].state = if reason.is_some() { State::Waiting } else { State::Ready };
            if self.is_untidy && reason.is_some() && self.rng.u8(..8) == 0 {
                self.wake_early(cpu, old);
            }
        }
        match (old.map(|old| self.threads[old].thread).zip(reason), next.map(|next| self.threads[next].thread)) {
            (Some((old, reason)), Some(next)) => self.machine.wait_for(old, reason, next),
            (Some((old, reason)), None) => self.machine.wait(old, reason),
            (None, next) if self.is_untidy => {
                let preemption = Preemption { state: [1, 2, 3, 7][self.rng.usize(..4)], reason: self.rng.u8(30..=33) };
                self.machine.preempt(cpu as u16, next, preemption);
            }
            (None, Some(next)) => self.machine.run(cpu as u16, next),
            (None, None) => {}
        }
        if let Some(next) = next {
            self.threads[next].state = State::Running;
            self.threads[next].last_event_ns = self.machine.now_ns();
        }
        // A batch does not record a switch's order among the other events of its tick, so no later event may share that
        // tick.
        if self.machine.format.compact_switches {
            self.machine.after(100);
        }
    }

    /// Has another CPU's thread, or else a DPC, wake the thread at `index` just before it leaves `cpu`.
    fn wake_early(&mut self, cpu: usize, index: usize) {
        let woken = self.threads[index].thread;
        let other_cpu = self.rng.usize(..self.on_cpu.len());
        match self.on_cpu[other_cpu].filter(|_| other_cpu != cpu) {
            Some(waker) => {
                self.machine.wake(self.threads[waker].thread, woken);
                self.threads[waker].last_event_ns = self.machine.now_ns();
            }
            None if other_cpu != cpu => self.machine.wake_from_dpc(other_cpu as u16, woken, &self.dpc_stack),
            None => return,
        }
        self.machine.after(100 * self.rng.i64(1..30));
        self.threads[index].state = State::Ready;
    }

    fn other_step(&mut self, cpu: usize, running: Option<usize>) {
        let depth = self.machine.after(100).interrupt_depth(cpu as u16);
        match (self.rng.u8(..20), running) {
            (0..12, _) if depth > 0 => self.machine.end_interrupt(cpu as u16),
            (0..3 | 12..16, _) if depth < 3 => {
                let kind = if depth == 0 { Interrupt::Dpc } else { Interrupt::Isr };
                self.machine.interrupt(cpu as u16, kind, &self.routines[self.rng.usize(..self.routines.len())]);
            }
            (3..8, Some(issuer)) => {
                let operation = [Operation::Read, Operation::Write, Operation::Flush][self.rng.usize(..3)];
                let disk = self.rng.u32(..2);
                let path = format!(r"C:\data\{}.db", self.rng.u8(..9));
                self.in_flight.push(self.machine.issue(
                    self.threads[issuer].thread,
                    operation,
                    disk,
                    &path,
                    4096 * self.rng.u64(..1000),
                    4096,
                ));
                self.threads[issuer].last_event_ns = self.machine.now_ns();
            }
            (19, Some(index)) if depth == 0 => self.replace_thread(cpu, index),
            _ if !self.in_flight.is_empty() => {
                let io = self.in_flight.swap_remove(self.rng.usize(..self.in_flight.len()));
                self.machine.complete(cpu as u16, io);
            }
            _ => {}
        }
    }

    /// The thread ends, runs on for a moment, and its tid goes to a new thread in any process.
    fn replace_thread(&mut self, cpu: usize, index: usize) {
        let RandomThread { thread, tid, .. } = self.threads[index];
        self.machine.call(thread, &Stack::default()).end_thread(thread);
        self.machine.after(700).wait(thread, reason::EXECUTIVE);
        self.on_cpu[cpu] = None;
        let process = self.rng.usize(..self.processes.len());
        let thread = self.machine.after(100).start_thread(self.processes[process].0, tid);
        self.machine.call(thread, &self.processes[process].1[0]);
        self.threads[index] = RandomThread { thread, tid, process, state: State::Waiting, last_event_ns: i64::MIN };
    }

    /// Ends the interrupts and I/Os in progress, so that the trace has a record of each.
    pub fn settle(mut self) -> Machine<W> {
        for cpu in 0..self.on_cpu.len() as u16 {
            (0..self.machine.interrupt_depth(cpu)).for_each(|_| self.machine.after(100).end_interrupt(cpu));
        }
        self.in_flight.drain(..).for_each(|io| self.machine.after(100).complete(0, io));
        self.machine.after(1000);
        self.machine
    }
}

/// Returns stacks that share their roots, as a real program's do. Each ends in one of a few system calls.
fn call_tree(
    rng: &mut Rng,
    workload: &Workload,
    user_sites: &[Frame],
    kernel_sites: &[Frame],
    with_text: bool,
) -> Vec<Stack> {
    let deepest_kernel = workload.stack_depth.start() / 2;
    let system_calls: Vec<Vec<&Frame>> = (0..workload.call_sites / 8 + 2)
        .map(|_| (0..rng.usize(1..=deepest_kernel)).map(|_| &kernel_sites[rng.usize(..kernel_sites.len())]).collect())
        .collect();
    let mut user_paths: Vec<Vec<&Frame>> = vec![Vec::new()];
    let stacks = (0..workload.stacks_per_process).map(|_| {
        let kernel = &system_calls[rng.usize(..system_calls.len())];
        let user_depth = rng.usize(workload.stack_depth.clone()) - kernel.len();
        let mut user = user_paths[rng.usize(..user_paths.len())].clone();
        user.truncate(user_depth.saturating_sub(rng.usize(1..=6)));
        user.resize_with(user_depth, || &user_sites[rng.usize(..user_sites.len())]);
        let frames = [&user[..], kernel].concat();
        user_paths.push(user);
        let text = with_text.then(|| frames.iter().map(|frame| frame.text()).collect::<Vec<_>>().join(";"));
        Stack::new(frames.iter().map(|frame| frame.address), text)
    });
    stacks.collect()
}
