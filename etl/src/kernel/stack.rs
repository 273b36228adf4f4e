//! Stack records: a kernel or user half, as addresses or as a key into the stack cache.

use super::address::is_kernel_address;
use crate::clock::TraceClock;
use crate::hooks;
use crate::payload::Payload;
use crate::record::Record;

/// Windows stops a stack walk at this many frames.
pub const MAX_WALK_FRAMES: usize = 192;
/// The most frames that a stack half may have. A call tree needs memory that grows with the square of the depth.
const MAX_HALF_FRAMES: usize = 1024;

/// Code addresses as the record holds them, innermost first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Addresses<'a> {
    pub bytes: &'a [u8],
    pub wide: bool,
    /// Whether the walk reached [`MAX_WALK_FRAMES`], in which case the outermost frames are missing.
    pub is_truncated: bool,
}

impl<'a> Addresses<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8], wide: bool) -> Self {
        Self { bytes, wide, is_truncated: bytes.len() == MAX_WALK_FRAMES * if wide { 8 } else { 4 } }
    }

    #[inline(always)]
    pub fn rest_of(fields: Payload<'a>, wide: bool) -> Self {
        let whole = fields.rest().len() & !(fields.pointer_size() - 1);
        Self::new(&fields.rest()[..whole], wide)
    }

    #[inline(always)]
    fn unless_too_deep(self) -> Option<Self> {
        (self.bytes.len() <= MAX_HALF_FRAMES * if self.wide { 8 } else { 4 }).then_some(self)
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = u64> {
        let mut fields = Payload::new(self.bytes, self.wide);
        std::iter::from_fn(move || fields.pointer())
    }

    /// Whether the outermost frame is in the kernel. If it is not, the half ends in user mode.
    #[inline(always)]
    pub fn is_kernel_half(&self) -> bool {
        self.bytes.last().is_some_and(|top_byte| top_byte & 0x80 != 0)
    }

    /// Drops the leading kernel frames, because Windows 7 can put both halves in one record.
    pub fn without_kernel_frames(self) -> Self {
        let kernel_frames = self.iter().take_while(|&address| is_kernel_address(address, self.wide)).count();
        Self { bytes: &self.bytes[kernel_frames * if self.wide { 8 } else { 4 }..], ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum HalfContent<'a> {
    Addresses(Addresses<'a>),
    Key(u64),
}

#[derive(Clone, Copy, Debug)]
pub struct StackHalf<'a> {
    /// The time of the event that the stack belongs to.
    pub event_ns: i64,
    pub pid: u32,
    pub tid: u32,
    pub is_kernel: bool,
    pub content: HalfContent<'a>,
}

impl<'a> StackHalf<'a> {
    #[inline(always)]
    pub fn parse(record: &Record<'a>, clock: &TraceClock) -> Option<Self> {
        let mut fields = record.payload();
        let (event_ns, pid, tid) = (clock.ns(fields.i64()?)?, fields.u32()?, fields.u32()?);
        let (is_kernel, content) = if record.hook == hooks::STACK {
            let addresses = Addresses::rest_of(fields, record.wide).unless_too_deep()?;
            (addresses.is_kernel_half(), HalfContent::Addresses(addresses))
        } else {
            (record.hook == hooks::STACK_KEY_KERNEL, HalfContent::Key(fields.pointer()?))
        };
        Some(Self { event_ns, pid, tid, is_kernel, content })
    }
}

/// Parses the eviction or rundown of a stack key, which gives the addresses for the earlier uses of that key. Returns
/// `None` if the record is cut short or the stack is too deep.
pub fn parse_key_definition<'a>(record: &Record<'a>) -> Option<(u64, Addresses<'a>)> {
    let mut fields = record.payload();
    Some((fields.pointer()?, Addresses::rest_of(fields, record.wide).unless_too_deep()?))
}
