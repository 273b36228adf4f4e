//! The tables of single operations and of providers' events, one file for each.

mod allocations;
mod commits;
mod events;
mod files;
mod network;
mod processor;
mod regions;
mod registry;
mod syscalls;

use xparq_schema::{CPUPOWER, FILEIO, NETWORK, PAGEFAULTS, PMCSAMPLES, REGISTRY, SYSCALLS, Table, VIRTUALALLOC};

use self::allocations::{AllocationRows, Committed};

pub use self::commits::CommitSorter;
pub use self::events::EventKinds;
use self::events::EventRows;
use self::files::{FileRows, OpenFiles};
use self::processor::{CounterRow, FaultRow, PowerRow};
use self::regions::{OpenRegions, RegionRows};
use self::registry::RegistryRow;
use self::syscalls::{OpenCalls, SyscallRows};
use super::Surveyed;
use super::event::Event;
use super::rows::{KnownFrames, KnownStacks};
use super::who::{Actor, Dictionaries};
use crate::ids::{FrameRef, StackRef, ThreadKey};
use crate::store::Columns;
use xparq_etl::kernel::operation::Operation;

/// What every row starts from.
#[derive(Clone, Copy)]
pub struct Occasion {
    pub ts_ns: i64,
    pub cpu: u16,
    pub actor: Actor,
    pub stack: Option<StackRef>,
}

/// What the chunks so far leave to the next.
#[derive(Default)]
pub struct CarriedOperations {
    files: OpenFiles,
    calls: OpenCalls,
    committed: Committed,
    regions: OpenRegions,
}

/// What a table needs to turn rows into columns.
pub struct Naming<'a> {
    pub texts: &'a Dictionaries,
    pub frames: &'a KnownFrames,
    pub stacks: &'a KnownStacks,
}

impl Naming<'_> {
    /// `ts_ns`, `cpu`, **who** and `stack_id`. A table takes those of them that it declares.
    fn occasion_columns<Row>(&self, rows: &[Row], occasion: impl Fn(&Row) -> &Occasion) -> Columns {
        Columns::of(rows)
            .int64("ts_ns", |row| Some(occasion(row).ts_ns))
            .int32("cpu", |row| Some(occasion(row).cpu.into()))
            .id("stack_id", |row| self.stacks.get(occasion(row).stack))
            .finish()
            .and(self.texts.actor_columns(rows, |row| occasion(row).actor))
    }
}

#[derive(Default)]
pub struct OperationRows {
    files: FileRows,
    registry: Vec<RegistryRow>,
    syscalls: SyscallRows,
    pub allocations: AllocationRows,
    faults: Vec<FaultRow>,
    packets: Vec<network::PacketRow>,
    power: Vec<PowerRow>,
    counters: Vec<CounterRow>,
    pub events: EventRows,
    pub regions: RegionRows,
}

/// The table that decides whether an operation is decoded.
pub fn table_of(operation: &Operation) -> &'static Table {
    match operation {
        Operation::File(_) | Operation::FileEnd(_) => &FILEIO,
        Operation::Registry(_) => &REGISTRY,
        Operation::SyscallEnter { .. } | Operation::SyscallExit { .. } => &SYSCALLS,
        Operation::Allocation(_) => &VIRTUALALLOC,
        Operation::PageFault(_) => &PAGEFAULTS,
        Operation::Packet(_) => &NETWORK,
        Operation::Power(_) => &CPUPOWER,
        Operation::Counter(_) => &PMCSAMPLES,
    }
}

impl OperationRows {
    pub fn begin(&mut self) {
        let mut events = std::mem::take(&mut self.events);
        events.clear();
        *self = Self { events, ..Self::default() };
    }

    /// `frame_at` gives the frame of an instruction of the event's thread.
    pub fn add(
        &mut self,
        operation: Operation,
        event: &Event,
        (thread, stack): (Option<ThreadKey>, Option<StackRef>),
        trace: Surveyed,
        mut frame_at: impl FnMut(u64) -> FrameRef,
    ) {
        let (&Event { ts_ns, cpu, .. }, catalog) = (event, trace.catalog);
        let by = |actor| Occasion { ts_ns, cpu, actor, stack };
        let occasion = by(Actor::of_thread(thread, catalog));
        match operation {
            Operation::File(file) => {
                let issuer = catalog.threads.owner(file.tid, ts_ns, cpu).or(thread);
                self.files.add(by(Actor::of_thread(issuer, catalog)), &file, catalog);
            }
            Operation::FileEnd(end) => self.files.end(ts_ns, end),
            Operation::Registry(operation) => self.registry.push(RegistryRow::new(occasion, operation, catalog)),
            Operation::SyscallEnter { routine } => self.syscalls.enter(occasion, frame_at(routine)),
            Operation::SyscallExit { status } => self.syscalls.exit(occasion, status),
            Operation::Allocation(allocation) => {
                self.allocations.add(by(Actor::in_process(allocation.pid, thread, ts_ns, catalog)), allocation);
            }
            Operation::PageFault(fault) => self.faults.push((occasion, frame_at(fault.instruction), fault)),
            // Packets are mostly logged by whatever thread a DPC interrupts.
            Operation::Packet(packet) => {
                self.packets.push((by(Actor::in_process(packet.pid, None, ts_ns, catalog)), packet));
            }
            Operation::Power(change) => {
                self.power.extend(change.cpus(cpu).map(|cpu| (Occasion { cpu, ..occasion }, change)))
            }
            Operation::Counter(sample) => {
                self.counters.push((
                    occasion,
                    frame_at(sample.address),
                    sample.source,
                    catalog.sampling.counter_at(sample.source, ts_ns),
                ));
            }
        }
    }

    /// Rows can come to hold the frames and stacks of earlier chunks, so ids are learnt afterwards.
    pub fn exchange(
        &mut self,
        carried: &mut CarriedOperations,
        chunk: usize,
        trace: Surveyed,
        (frames, stacks): (&mut KnownFrames, &mut KnownStacks),
    ) {
        let is_last = chunk + 1 == trace.chunks.count();
        self.files.exchange(&mut carried.files, chunk, &trace.findings.file_ends, trace.catalog);
        self.syscalls.exchange(&mut carried.calls, is_last, frames, stacks);
        self.allocations.exchange(&mut carried.committed, is_last, trace.catalog, stacks);
        self.regions.exchange(&mut carried.regions, is_last);
    }

    pub fn columns(&self, table: &Table, naming: &Naming, kinds: &EventKinds) -> Columns {
        match table.name {
            "fileio" => self.files.columns(naming),
            "registry" => registry::columns(&self.registry, naming),
            "syscalls" => self.syscalls.columns(naming),
            "virtualalloc" => self.allocations.columns(naming),
            "pagefaults" => processor::fault_columns(&self.faults, naming),
            "network" => network::columns(&self.packets, naming),
            "cpupower" => processor::power_columns(&self.power, naming),
            "pmcsamples" => processor::counter_columns(&self.counters, naming),
            "regions" => self.regions.columns(naming, kinds),
            _ => self.events.columns(naming, kinds),
        }
    }
}
