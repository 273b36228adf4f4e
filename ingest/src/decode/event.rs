use std::ops::Range;

use xparq_etl::Clock;
use xparq_etl::kernel::disk::DiskIo;
use xparq_etl::kernel::fault::HardFault;
use xparq_etl::kernel::interrupt::Interrupt;
use xparq_etl::kernel::sample::Sample;
use xparq_etl::kernel::scheduling::{Switch, Wake};
use xparq_etl::kernel::stack::StackHalf;

use crate::ids::HalfId;
use crate::stacks::resolver::Digest;

#[derive(Clone, Copy)]
pub enum Body {
    Sample(Sample),
    Switch(Switch),
    Wake(Wake),
    Interrupt(Interrupt),
    DiskInit {
        irp: u64,
    },
    /// These are large, so they lie in lists of their own.
    DiskIo(u32),
    HardFault(u32),
    Other(u32),
}

#[derive(Clone, Copy)]
pub struct ChunkEvent {
    pub ts_ns: i64,
    /// The record's place on its CPU.
    pub order: u64,
    pub body: Body,
    /// The thread on whose stack it happens: a switch's new thread, a wake-up's waker.
    pub tid: u32,
    pub cpu: u16,
    pub kernel_half: Option<HalfId>,
    pub user_half: Option<HalfId>,
    /// The user half was logged for another event.
    pub shares_user_half: bool,
    /// Its file has a fine clock and tells the CPUs apart, so the time since the event before means something.
    pub has_exact_gap: bool,
}

pub struct LoadedHalf<'a> {
    pub stack: StackHalf<'a>,
    /// Empty if the half is a key.
    pub digest: Digest,
    pub logged_ns: i64,
    pub order: u64,
    /// How many events had been loaded before it: its event is usually the last of them.
    pub events_before: u32,
    pub cpu: u16,
    pub is_claimed: bool,
}

/// A chunk's events, with their threads and stack halves found.
pub struct LoadedChunk<'a> {
    pub chunk: usize,
    pub window: Range<i64>,
    /// By CPU, and on each in time order.
    pub events: &'a mut Vec<ChunkEvent>,
    /// Times and indexes of the events, in time order.
    pub merged: &'a mut Vec<(i64, u32)>,
    pub halves: Vec<LoadedHalf<'a>>,
    pub disk_ios: Vec<DiskIo>,
    pub faults: Vec<HardFault>,
    /// Whole records, and the clocks of their files.
    pub other_records: Vec<(&'a [u8], &'a Clock)>,
    /// I/Os in flight when the chunk ends.
    pub unfinished_ios: Vec<ChunkEvent>,
    /// The CPUs and starts of interrupts that are running when it ends.
    pub unfinished_interrupts: Vec<(u16, i64)>,
}
