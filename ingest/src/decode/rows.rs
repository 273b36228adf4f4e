//! Attributes a chunk's events, in time order, to threads, frames and stacks.

use super::Surveyed;
use super::disk::{CarriedDisks, DiskRows};
use super::event::{Body, Event, Half, Loaded};
use super::faults::{self, FaultRow};
use super::interrupts::{InterruptRows, Nesting};
use super::samples::SampleRows;
use super::switches::{CarriedThreads, SwitchRows};
use super::who::Dictionaries;
use crate::catalog::Catalog;
use crate::diagnostics::{Trouble, Troubles};
use crate::ids::{FrameId, FrameRef, HalfId, Id, StackId, StackRef};
use crate::kernel::is_kernel_address;
use crate::kernel::stack::HalfContent;
use crate::stacks::numbering::{KnownIds, Numbering};
use crate::stacks::resolver::{Context, Digest, Resolver};
use crate::stacks::store::StackStore;
use crate::store::Columns;

/// What the chunks so far leave to the next.
pub struct Carried {
    pub frames: Numbering<FrameRef, FrameId>,
    pub stacks: Numbering<StackRef, StackId>,
    threads: CarriedThreads,
    disks: CarriedDisks,
    interrupts: Vec<Nesting>,
}

impl Carried {
    pub fn new(catalog: &Catalog) -> Self {
        Self {
            frames: Numbering::default(),
            stacks: Numbering::default(),
            threads: CarriedThreads::default(),
            disks: CarriedDisks::default(),
            interrupts: vec![Nesting::default(); catalog.cpu_count],
        }
    }
}

pub type KnownFrames = KnownIds<FrameRef, FrameId>;
pub type KnownStacks = KnownIds<StackRef, StackId>;

/// One worker's rows for its current chunk.
pub struct Rows<'a> {
    trace: Surveyed<'a>,
    resolver: Resolver<'a>,
    frames: KnownFrames,
    stacks: KnownStacks,
    samples: SampleRows,
    switches: SwitchRows,
    interrupts: InterruptRows,
    disk: DiskRows,
    faults: Vec<FaultRow>,
    pub troubles: Troubles,
}

impl<'a> Rows<'a> {
    pub fn new(trace: Surveyed<'a>, store: &'a StackStore) -> Self {
        Self {
            trace,
            resolver: Resolver::new(&trace.catalog.images, store),
            frames: KnownIds::default(),
            stacks: KnownIds::default(),
            samples: SampleRows::default(),
            switches: SwitchRows::default(),
            interrupts: InterruptRows::default(),
            disk: DiskRows::default(),
            faults: Vec::new(),
            troubles: Troubles::default(),
        }
    }

    pub fn attribute(&mut self, loaded: &Loaded) {
        let catalog = self.trace.catalog;
        let threads = &catalog.threads;
        let neighbours: Vec<_> =
            (0..catalog.cpu_count).map(|cpu| self.trace.findings.edges.neighbours(loaded.chunk, cpu as u16)).collect();
        self.samples.begin(&neighbours, self.trace.recording.header());
        self.switches.begin(catalog);
        self.interrupts.begin(catalog, loaded);
        self.disk.begin();
        self.faults.clear();

        for &(_, index) in loaded.merged.iter() {
            let event = &loaded.events[index as usize];
            let &Event { ts_ns, cpu, .. } = event;
            let thread = threads.owner(event.tid, ts_ns, cpu);
            let context = Context { process: thread.and_then(|key| threads.get(key).process), ts_ns };
            let stack = self.stack_of(event, loaded, context);
            match &event.body {
                Body::Sample(sample) => {
                    let frame = self.frames.want(self.resolver.leaf(sample.address, sample.wide, context));
                    self.samples.add(event, sample, thread, frame, stack, &catalog.sampling);
                }
                Body::Switch(switch) => self.switches.add_switch(event, switch, thread, stack, threads),
                Body::Wake(wake) => self.switches.add_wake(event, wake, thread, stack, threads),
                Body::Interrupt(interrupt) => {
                    let in_kernel = Context { process: None, ts_ns };
                    let frame = self.frames.want(self.resolver.leaf(interrupt.routine, interrupt.wide, in_kernel));
                    self.interrupts.add(event, interrupt, thread, frame, &catalog.sampling);
                }
                Body::DiskInit { irp } => self.disk.add_init(*irp, thread, stack),
                Body::DiskIo(index) => {
                    self.disk.add(event, &loaded.disk_ios[*index as usize], catalog, &mut self.troubles)
                }
                Body::HardFault(index) => {
                    let row = FaultRow::new(ts_ns, loaded.faults[*index as usize], thread, stack, &catalog.files);
                    self.troubles.add(Trouble::UnnamedFile, row.path.is_none().into());
                    self.faults.push(row);
                }
            }
        }
        self.troubles.add(Trouble::SwitchChainBreak, self.switches.end(&neighbours));
        self.interrupts.end(loaded);
        self.disk.end(loaded);
    }

    #[inline(always)]
    fn stack_of<'b>(&mut self, event: &Event, loaded: &'b Loaded, context: Context) -> Option<StackRef>
    where
        'a: 'b,
    {
        event.kernel_half.or(event.user_half)?;
        let keys = &self.trace.findings.stack_keys;
        let half = |id: Option<HalfId>| id.map(|id| &loaded.halves[id.index()]);
        let (kernel, user) = (half(event.kernel_half), half(event.user_half));
        let is_shared = |half: &Half| event.shares_user_half && !half.stack.is_kernel;
        let addresses = |half: &'b Half<'b>| {
            let addresses = match half.stack.content {
                HalfContent::Addresses(addresses) => addresses,
                HalfContent::Key(key) => keys.resolve(key, half.stack.is_kernel, half.logged_ns)?,
            };
            Some(if is_shared(half) { addresses.without_kernel_frames() } else { addresses })
        };
        let is_digested = |half: &Half| {
            let loses_kernel_frames = is_shared(half) && is_kernel_address(half.digest.innermost, false);
            !(half.digest.is_empty() || loses_kernel_frames)
        };
        let mut digest = |half: Option<&'b Half<'b>>| match half {
            None => Digest::default(),
            Some(half) if is_digested(half) => half.digest,
            Some(half) => addresses(half).map(Digest::of).unwrap_or_else(|| {
                self.troubles.add(Trouble::UndefinedStackKey, 1);
                Digest::default()
            }),
        };
        let digests = [digest(kernel), digest(user)];
        if user.is_some_and(|half| half.stack.event_ns > event.ts_ns) {
            self.troubles.add(Trouble::LaterUserHalf, 1);
        }
        if digests.iter().all(Digest::is_empty) {
            return None;
        }
        let sampled = if let Body::Sample(sample) = &event.body { Some(sample.address) } else { None };
        let both = || [kernel, user].map(|half| half.and_then(addresses).unwrap_or_default());
        Some(self.stacks.want(self.resolver.stack(digests, both, sampled, context)))
    }

    /// The chunk's turn: it completes its rows from what earlier chunks left, and leaves its own.
    pub fn exchange(&mut self, carried: &mut Carried) {
        self.frames.learn(&mut carried.frames);
        self.stacks.learn(&mut carried.stacks);
        self.switches.exchange(&mut carried.threads, &self.stacks);
        self.interrupts.exchange(&mut carried.interrupts);
        self.disk.exchange(&mut carried.disks, &self.stacks);
    }

    /// The columns of one of the event tables, by its place in their list.
    pub fn columns(&self, table: usize, texts: &Dictionaries) -> Columns {
        match table {
            0 => self.samples.columns(texts, &self.frames, &self.stacks),
            1 => self.switches.switch_columns(texts, &self.stacks),
            2 => self.switches.wake_columns(texts, &self.stacks),
            3 => self.interrupts.columns(texts, &self.frames),
            4 => self.disk.columns(texts),
            _ => faults::columns(&self.faults, texts, &self.stacks),
        }
    }
}
