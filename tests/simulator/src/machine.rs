//! The simulated machine, its clock and its sampling timer.

use std::io::{Cursor, Seek, Write};

use crate::buffers::Buffers;
use crate::code::Stack;
use crate::format::Format;
use crate::handles::Thread;
use crate::state::{Cpu, Devices, SimulatedProcess, SimulatedThread, StackCache};
use crate::truth::{TrueSample, Truth};

/// A simulated machine that logs what a script tells it to do. Each call happens at the time last given to
/// [`Self::at`].
pub struct Machine<W = Cursor<Vec<u8>>> {
    pub(crate) format: Format,
    pub(crate) buffers: Buffers<W>,
    pub(crate) now_ns: i64,
    pub(crate) processes: Vec<SimulatedProcess>,
    pub(crate) threads: Vec<SimulatedThread>,
    pub(crate) cpus: Vec<Cpu>,
    pub(crate) stack_cache: StackCache,
    pub(crate) devices: Devices,
    pub(crate) truth: Truth,
    /// The stack that an idle CPU's samples show.
    pub idle_stack: Stack,
    next_sample_ns: i64,
}

impl Machine {
    pub fn new(format: Format) -> Self {
        Self::writing_to(format, Cursor::default())
    }

    /// Stops the logger, and returns the .etl file's bytes and what really happened.
    pub fn finish(self) -> (Vec<u8>, Truth) {
        let (file, truth) = self.stop();
        (file.into_inner(), truth)
    }
}

impl<W: Write + Seek> Machine<W> {
    pub fn writing_to(format: Format, sink: W) -> Self {
        let mut machine = Self {
            buffers: Buffers::new(&format, sink),
            now_ns: format.begin_ns,
            processes: Vec::new(),
            threads: Vec::new(),
            cpus: (0..format.cpus).map(|_| Cpu::default()).collect(),
            stack_cache: StackCache::default(),
            devices: Devices::default(),
            truth: Truth { records: 1, ..Truth::default() },
            idle_stack: Stack::default(),
            // The first sample comes after half an interval, so that samples fall between the round times that scripts
            // use.
            next_sample_ns: format.sample_interval_ns.map_or(i64::MAX, |interval_ns| format.begin_ns + interval_ns / 2),
            format,
        };
        machine.log_masks(0x0005);
        machine.log_drive_letter();
        machine.process(0, "Idle");
        machine.log_interval(0x0F49);
        machine
    }

    pub fn now_ns(&self) -> i64 {
        self.now_ns
    }

    /// Returns the size of the buffers written so far, before compression.
    pub fn bytes_logged(&self) -> u64 {
        self.buffers.bytes_logged()
    }

    /// Advances the clock to `ns`, and takes the samples that are due before then.
    pub fn at(&mut self, ns: i64) -> &mut Self {
        assert!(ns >= self.now_ns, "time runs forwards: {ns} is before {}", self.now_ns);
        while self.next_sample_ns < ns {
            self.now_ns = self.next_sample_ns;
            (0..self.format.cpus).for_each(|cpu| self.sample(cpu));
            self.next_sample_ns =
                self.format.sample_interval_ns.map_or(i64::MAX, |interval_ns| self.now_ns + interval_ns);
        }
        self.now_ns = ns;
        self
    }

    pub fn after(&mut self, ns: i64) -> &mut Self {
        self.at(self.now_ns + ns)
    }

    /// Takes one sample on `cpu` now, in addition to those of the timer.
    pub fn sample(&mut self, cpu: u16) {
        let running = self.cpus[usize::from(cpu)].running;
        let stack = running.map_or(&self.idle_stack, |thread| &self.threads[thread.0].stack).clone();
        let (_, tid) = self.ids_on(cpu);
        self.log(cpu, 0x0F2E, 2, self.fields().pointer(stack.leaf().unwrap_or(0x1234)).u32(tid).u16(1).u16(0));
        self.walk_stack(cpu, running, &stack);
        if self.format.keeps_truth {
            let process_name = self.process_of(running).name.clone();
            let stack = stack.0.text.clone();
            self.truth.samples.push(TrueSample { ts_ns: self.now_ns, cpu, tid, process_name, stack });
        }
    }

    pub fn mark(&mut self, label: &str) {
        self.log(0, 0x0F22, 0, self.fields().narrow_text(label));
    }

    pub(crate) fn process_of(&self, thread: Option<Thread>) -> &SimulatedProcess {
        &self.processes[thread.map_or(0, |thread| self.threads[thread.0].process)]
    }

    /// Returns the thread's pid and tid. Both are 0 for `None`, which is the idle thread.
    pub(crate) fn ids(&self, thread: Option<Thread>) -> (u32, u32) {
        thread.map_or((0, 0), |thread| (self.process_of(Some(thread)).pid, self.threads[thread.0].tid))
    }

    pub(crate) fn ids_on(&self, cpu: u16) -> (u32, u32) {
        self.ids(self.cpus[usize::from(cpu)].running)
    }

    fn log_masks(&mut self, hook: u16) {
        let samples = u32::from(self.format.sample_interval_ns.is_some());
        let wake_ups = u32::from(self.format.wake_ups);
        self.log(0, hook, 2, self.fields().u32(0x2707).u32(0x4084 | samples << 1 | wake_ups << 9).zeros(28));
    }

    fn log_interval(&mut self, hook: u16) {
        if let Some(interval) = self.format.sample_interval_ns.map(|ns| (ns / 100) as u32) {
            self.log(0, hook, 2, self.fields().u32(0).u32(interval).u32(interval));
        }
    }

    fn log_drive_letter(&mut self) {
        let mapping = self.fields().wide_text(r"\Device\HarddiskVolume2\").wide_text(r"C:\");
        self.log_classic(0, 0x9b79ee91_b5fd_41c0_a243_4248e266e9d0, 35, 0, mapping);
    }

    /// Stops the logger now.
    pub fn stop(mut self) -> (W, Truth) {
        (0..self.threads.len()).for_each(|thread| self.finish_walk(Thread(thread)));
        (0..self.format.cpus).for_each(|cpu| self.flush_batch(cpu));
        if self.format.closed {
            self.log_masks(0x0020);
            self.log_final_rundown();
            self.log_interval(0x0F4A);
            self.log_file_rundown();
            self.log_key_rundown();
        }
        let (complete_from_ns, file) = self.buffers.finish(self.now_ns);
        (file, Truth { complete_from_ns, ..self.truth })
    }
}
