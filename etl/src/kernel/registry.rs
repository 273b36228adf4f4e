//! Registry operations, which are logged when they end, and the records that name key blocks.

use crate::clock::TraceClock;
use crate::hooks;
use crate::payload::Payload;
use crate::record::Record;

pub struct RegistryOperation<'a> {
    pub hook: u16,
    pub start_ns: Option<i64>,
    pub status: u32,
    pub index: u32,
    pub key_block: u64,
    pub name: Payload<'a>,
}

impl<'a> RegistryOperation<'a> {
    pub fn parse(record: &Record<'a>, clock: &TraceClock) -> Option<Self> {
        let mut fields = record.payload();
        let start = fields.i64().filter(|_| record.version >= 2)?;
        let (status, index, key_block) = (fields.u32()?, fields.u32()?, fields.pointer()?);
        let start_ns = clock.ns(start).filter(|_| start != 0 && Some(start) <= record.ticks);
        Some(Self { hook: record.hook, start_ns, status, index, key_block, name: fields })
    }

    /// Whether `name` is the name of a registry value. In other operations it is a path relative to the key block.
    pub fn names_a_value(&self) -> bool {
        matches!(self.hook, hooks::REGISTRY_SET_VALUE | hooks::REGISTRY_DELETE_VALUE | hooks::REGISTRY_QUERY_VALUE)
    }
}
