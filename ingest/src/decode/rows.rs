//! Attributes a chunk's events, in time order, to threads, frames and stacks.

use xparq_etl::Record;
use xparq_etl::kernel::is_kernel_address;
use xparq_etl::kernel::operation::Operation;
use xparq_etl::kernel::stack::{Addresses, HalfContent};
use xparq_etl::providers::header::EventHeader;
use xparq_schema::{CSWITCH, DISKIO, DPCISR, EVENTS, HARDFAULTS, READYTHREAD, SAMPLES, Table};

use super::Surveyed;
use super::cpu_times::CpuTimes;
use super::disk::{CarriedDisks, DiskRows};
use super::event::{Body, Event, Half, Loaded};
use super::faults::{self, FaultRow};
use super::interrupts::{InterruptRows, Nesting};
use super::operations::{CarriedOperations, CommitSorter, EventKinds, Naming, Occasion, OperationRows, table_of};
use super::samples::SampleRows;
use super::switches::{CarriedThreads, SwitchRows};
use super::who::{Actor, Dictionaries};
use crate::catalog::Catalog;
use crate::diagnostics::{Trouble, Troubles};
use crate::ids::{FrameId, FrameRef, HalfId, Id, StackId, StackRef};
use crate::stacks::numbering::{KnownIds, Numbering};
use crate::stacks::resolver::{Context, Digest, Resolver};
use crate::stacks::store::StackStore;
use crate::store::Columns;
use crate::survey::Findings;

/// What the chunks so far leave to the next.
pub struct Carried {
    pub frames: Numbering<FrameRef, FrameId>,
    pub stacks: Numbering<StackRef, StackId>,
    threads: CarriedThreads,
    disks: CarriedDisks,
    interrupts: Vec<Nesting>,
    operations: CarriedOperations,
}

impl Carried {
    pub fn new(catalog: &Catalog) -> Self {
        Self {
            frames: Numbering::default(),
            stacks: Numbering::default(),
            threads: CarriedThreads::default(),
            disks: CarriedDisks::default(),
            interrupts: vec![Nesting::default(); catalog.cpu_count],
            operations: CarriedOperations::default(),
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
    operations: OperationRows,
    kinds: &'a EventKinds,
    pub troubles: Troubles,
    pub cpu_times: CpuTimes,
}

impl<'a> Rows<'a> {
    pub fn new(trace: Surveyed<'a>, kinds: &'a EventKinds, store: &'a StackStore) -> Self {
        Self {
            trace,
            resolver: Resolver::new(trace.catalog, store),
            frames: KnownIds::default(),
            stacks: KnownIds::default(),
            samples: SampleRows::default(),
            switches: SwitchRows::default(),
            interrupts: InterruptRows::default(),
            disk: DiskRows::default(),
            faults: Vec::new(),
            operations: OperationRows::default(),
            kinds,
            troubles: Troubles::default(),
            cpu_times: CpuTimes::new(trace.catalog),
        }
    }

    pub fn attribute(&mut self, loaded: &Loaded) {
        let catalog = self.trace.catalog;
        let threads = &catalog.threads;
        let neighbours: Vec<_> =
            (0..catalog.cpu_count).map(|cpu| self.trace.findings.edges.neighbours(loaded.chunk, cpu as u16)).collect();
        self.samples.begin(&neighbours);
        self.switches.begin(catalog, self.trace.wrap.map(|wrap| wrap.complete_from_ns));
        self.interrupts.begin(catalog, loaded);
        self.disk.begin();
        self.faults.clear();
        self.operations.begin();
        let keeps = |table| self.trace.choice.keeps(table);
        let [samples, switches, interrupts, disk, faults] =
            [&SAMPLES, &CSWITCH, &DPCISR, &DISKIO, &HARDFAULTS].map(keeps);
        let scheduling = switches || keeps(&READYTHREAD);

        for &(_, index) in loaded.merged.iter() {
            let event = &loaded.events[index as usize];
            let is_wanted = match event.body {
                Body::Sample(_) => samples,
                Body::Switch(_) | Body::Wake(_) => scheduling,
                Body::Interrupt(_) => interrupts,
                Body::DiskInit { .. } | Body::DiskIo(_) => disk,
                Body::HardFault(_) => faults,
                Body::Occurrence(index) => {
                    self.occurrence(event, loaded, index as usize);
                    false
                }
            };
            if !is_wanted {
                continue;
            }
            let &Event { ts_ns, cpu, .. } = event;
            let thread = threads.owner(event.tid, ts_ns, cpu);
            let context = Context { process: thread.and_then(|key| threads.get(key).process), ts_ns };
            let sampled = if let Body::Sample(sample) = &event.body { Some(sample.address) } else { None };
            let stack = self.stack_of(event, loaded, sampled, context);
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
                Body::Occurrence(_) => {}
            }
        }
        self.troubles.add(Trouble::SwitchChainBreak, self.switches.end(&neighbours));
        self.interrupts.end(loaded);
        self.disk.end(loaded);
        self.operations.events.count_trouble(&mut self.troubles);
        self.cpu_times.add(self.samples.weights(), self.switches.runs(), threads);
    }

    #[inline(never)]
    fn occurrence(&mut self, event: &Event, loaded: &Loaded, index: usize) -> Option<()> {
        let (Surveyed { catalog, choice, .. }, (bytes, clock)) = (self.trace, loaded.occurrences[index]);
        let (&Event { ts_ns, cpu, .. }, record) = (event, Record::parse(bytes)?);
        let thread = catalog.threads.owner(event.tid, ts_ns, cpu);
        let Some(operation) = Operation::parse(&record, clock) else {
            let mut actor = Actor::in_process(record.pid, thread, ts_ns, catalog);
            actor.tid = actor.tid.or(Some(record.tid));
            return self.provider_event(event, loaded, &record, Occasion { ts_ns, cpu, actor, stack: None });
        };
        if choice.keeps(table_of(&operation)) {
            let context = Context { process: Actor::of_thread(thread, catalog).process, ts_ns };
            let sampled = if let Operation::Counter(sample) = &operation { Some(sample.address) } else { None };
            let stack = self.stack_of(event, loaded, sampled, context);
            let frame_at = |address| self.frames.want(self.resolver.leaf(address, record.wide, context));
            self.operations.add(operation, event, (thread, stack), self.trace, frame_at);
        }
        Some(())
    }

    fn provider_event(
        &mut self,
        event: &Event,
        loaded: &Loaded,
        record: &Record,
        mut occasion: Occasion,
    ) -> Option<()> {
        let header = EventHeader::of(record);
        let reading = self.kinds.reading(&header.kind, record.pid)?;
        if !reading.is_kept {
            self.troubles.add(Trouble::LeftOut, 1);
            return None;
        }
        self.operations.regions.add(occasion, &header, reading);
        if self.trace.choice.keeps(&EVENTS) {
            let context = Context { process: occasion.actor.process, ts_ns: event.ts_ns };
            occasion.stack = match self.own_halves(&header, record.tid, event.ts_ns) {
                Some(halves) => {
                    Some(self.stacks.want(self.resolver.stack(halves.map(Digest::of), || halves, None, context)))
                }
                None => self.stack_of(event, loaded, None, context),
            };
            self.operations.events.add(occasion, &header, reading, self.kinds);
        }
        Some(())
    }

    /// The stack that a provider's event carries, with the user half that its match id names.
    fn own_halves<'b>(&mut self, header: &EventHeader<'b>, tid: u32, ts_ns: i64) -> Option<[Addresses<'b>; 2]>
    where
        'a: 'b,
    {
        let Findings { stack_keys, matched_halves, .. } = self.trace.findings;
        let own = match header.stack? {
            HalfContent::Addresses(addresses) => Some(addresses),
            HalfContent::Key(key) => stack_keys.resolve_either(key, ts_ns),
        };
        self.troubles.add(Trouble::UndefinedStackKey, own.is_none().into());
        let own = own.filter(|own| !own.bytes.is_empty())?;
        let is_half = header.match_id != 0 && own.is_kernel_half();
        Some(match is_half.then(|| matched_halves.find(tid, header.match_id, ts_ns, stack_keys)).flatten() {
            Some(user) => [own, user],
            None => [Addresses::default(), own],
        })
    }

    #[inline(always)]
    fn stack_of<'b>(
        &mut self,
        event: &Event,
        loaded: &'b Loaded,
        sampled: Option<u64>,
        context: Context,
    ) -> Option<StackRef>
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
        let both = || [kernel, user].map(|half| half.and_then(addresses).unwrap_or_default());
        Some(self.stacks.want(self.resolver.stack(digests, both, sampled, context)))
    }

    /// The chunk's turn: it completes its rows from what earlier chunks left, and leaves its own.
    pub fn exchange(&mut self, carried: &mut Carried, chunk: usize) {
        self.operations.exchange(&mut carried.operations, chunk, self.trace, (&mut self.frames, &mut self.stacks));
        self.frames.learn(&mut carried.frames);
        self.stacks.learn(&mut carried.stacks);
        self.switches.exchange(&mut carried.threads, &self.stacks);
        self.interrupts.exchange(&mut carried.interrupts);
        self.disk.exchange(&mut carried.disks, &self.stacks);
    }

    /// Hands over the chunk's rows of `commits`, which are written once all are known.
    pub fn spill_commits(&mut self, sorter: &CommitSorter) -> std::io::Result<()> {
        sorter.add_run(self.operations.allocations.take_commits(&self.stacks))
    }

    pub fn columns(&self, table: &Table, texts: &Dictionaries) -> Columns {
        match table.name {
            "samples" => self.samples.columns(texts, &self.frames, &self.stacks),
            "cswitch" => self.switches.switch_columns(texts, &self.stacks),
            "readythread" => self.switches.wake_columns(texts, &self.stacks),
            "dpcisr" => self.interrupts.columns(texts, &self.frames),
            "diskio" => self.disk.columns(texts),
            "hardfaults" => faults::columns(&self.faults, texts, &self.stacks),
            _ => self.operations.columns(
                table,
                &Naming { texts, frames: &self.frames, stacks: &self.stacks },
                self.kinds,
            ),
        }
    }
}
