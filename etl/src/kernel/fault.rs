//! Hard page faults, which are logged when they end.

use crate::clock::TraceClock;
use crate::record::Record;

#[derive(Clone, Copy, Debug)]
pub struct HardFault {
    pub start_ns: i64,
    pub offset: u64,
    pub address: u64,
    pub file_key: u64,
    pub tid: u32,
    pub size: u32,
}

impl HardFault {
    #[inline(always)]
    pub fn parse(record: &Record, clock: &TraceClock) -> Option<Self> {
        let mut fields = record.payload();
        Some(Self {
            start_ns: clock.ns(fields.i64()?)?,
            offset: fields.u64()?,
            address: fields.pointer()?,
            file_key: fields.pointer()?,
            tid: fields.u32()?,
            size: fields.u32()?,
        })
    }
}
