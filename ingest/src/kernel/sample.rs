//! Timer samples and their interval.

use crate::etl::record::Record;

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub address: u64,
    pub tid: u32,
    /// How many timer interrupts the record stands for.
    pub count: u16,
    flags: u8,
    pub wide: bool,
}

impl Sample {
    #[inline(always)]
    pub fn parse(record: &Record) -> Option<Self> {
        let mut fields = record.payload();
        let (address, tid, count) = (fields.pointer()?, fields.u32()?, fields.u16()?);
        Some(Self { address, tid, count, flags: fields.u8().unwrap_or_default(), wide: record.wide })
    }

    pub fn in_dpc(&self) -> bool {
        self.flags & 1 != 0
    }

    pub fn in_isr(&self) -> bool {
        self.flags & 2 != 0
    }
}

/// Sampling starts, ends or changes its interval.
#[derive(Clone, Copy, Debug)]
pub struct IntervalRecord {
    /// Other sources count events, not time.
    pub is_timer: bool,
    pub new_ns: i64,
    pub old_ns: i64,
}

impl IntervalRecord {
    pub fn parse(record: &Record) -> Option<Self> {
        let mut fields = record.payload();
        Some(Self {
            is_timer: fields.u32()? == 0,
            new_ns: i64::from(fields.u32()?) * 100,
            old_ns: i64::from(fields.u32()?) * 100,
        })
    }
}
