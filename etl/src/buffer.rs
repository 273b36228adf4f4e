use crate::payload::Payload;

pub const HEADER_SIZE: usize = 72;
pub const MAX_SIZE: usize = 16 << 20;
const MAX_CPU: u16 = 0x7FF;

const EVENTS_LOST: u16 = 0x02;
const BUFFER_LOST: u16 = 0x04;
const WIDE_CPU_INDEX: u16 = 0x20;
const COMPRESSED: u16 = 0x40;

/// The header in front of one CPU's records.
#[derive(Clone, Copy, Debug)]
pub struct BufferHeader {
    /// The buffer's size in the file, header included. The next buffer starts this many bytes after this one.
    pub size: u32,
    /// The number of valid bytes after decompression, header included.
    pub filled: u32,
    pub sequence: i64,
    pub cpu: u16,
    /// The buffer's state. In the first buffer of a compressed file, this field names the compression algorithm.
    pub state: u32,
    flags: u16,
}

impl BufferHeader {
    /// The header's own size in bytes.
    pub const SIZE: usize = HEADER_SIZE;

    /// Parses a buffer header. The format has no magic number, so this returns `None` only if `bytes` is too short or
    /// the sizes are impossible.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut fields = Payload::new(bytes.get(..HEADER_SIZE)?, false);
        let size = fields.u32()?;
        let sequence = fields.at(20)?.i64()?;
        fields.skip(36)?;
        let cpu = fields.u16()?;
        fields.skip(2)?;
        let (state, filled, flags) = (fields.u32()?, fields.u32()?, fields.u16()?);
        let cpu = cpu & if flags & WIDE_CPU_INDEX != 0 { MAX_CPU } else { 0xFF };
        let header = Self { size, filled, sequence, cpu, state, flags };
        let sizes = HEADER_SIZE as u32..=MAX_SIZE as u32;
        let fits = header.is_compressed() || filled <= size;
        (sizes.contains(&size) && sizes.contains(&filled) && fits).then_some(header)
    }

    pub fn is_compressed(&self) -> bool {
        self.flags & COMPRESSED != 0
    }

    pub fn has_loss_flag(&self) -> bool {
        self.flags & (EVENTS_LOST | BUFFER_LOST) != 0
    }

    /// The size of the buffer's records in bytes, after decompression.
    pub fn body_size(&self) -> usize {
        self.filled as usize - HEADER_SIZE
    }

    /// The number of bytes that the records take in the file, after the header.
    pub fn stored_size(&self) -> usize {
        (if self.is_compressed() { self.size } else { self.filled }) as usize - HEADER_SIZE
    }
}
