//! Events of providers other than the kernel, and the records that carry their schemas.

use std::io::{Seek, Write};

use crate::fields::Fields;
use crate::handles::Thread;
use crate::machine::Machine;

/// An EVENT_HEADER record's identity and extended items.
#[derive(Clone, Default)]
pub struct Event {
    pub provider: u128,
    pub id: u16,
    pub version: u8,
    pub opcode: u8,
    pub task: u16,
    pub flags: u16,
    pub activity: u128,
    /// The extended items, each as its type and its data.
    pub items: Vec<(u16, Vec<u8>)>,
}

impl Event {
    pub fn of(provider: u128, id: u16) -> Self {
        Self { provider, id, ..Self::default() }
    }

    /// Returns a TraceLogging event. `fields` are the names and types as the schema holds them. The GUID is a simple
    /// hash of the provider's name, not the one that Windows uses.
    pub fn tracelogging(provider: &str, name: &str, fields: Fields) -> Self {
        let sized = |content: Fields| Fields::new(true).u16(content.bytes.len() as u16 + 2).raw(&content.bytes).bytes;
        let traits = sized(Fields::new(true).narrow_text(provider));
        let schema = sized(Fields::new(true).u8(0).narrow_text(name).raw(&fields.bytes));
        let guid = provider.bytes().fold(1, |guid: u128, byte| guid.wrapping_mul(257) ^ u128::from(byte));
        Self { items: vec![(12, traits), (11, schema)], ..Self::of(guid, 0) }
    }

    pub fn with_opcode(self, opcode: u8) -> Self {
        Self { opcode, ..self }
    }
}

/// One property of an embedded schema, as its record has it.
#[derive(Clone, Copy, Default)]
pub struct Property {
    pub name: &'static str,
    pub flags: u32,
    /// The in-type and the out-type or, for a struct, the index of its first member and the number of members.
    pub types: (u16, u16),
    pub map: &'static str,
    pub count: u16,
    pub length: u16,
}

impl Property {
    pub fn of(name: &'static str, value_type: u16) -> Self {
        Self { name, types: (value_type, 0), count: 1, ..Self::default() }
    }
}

const SCHEMA_CLASS: u128 = 0xbbccf6c1_6cd1_48c4_80ff_839482e37671;

/// The strings that follow a record's fixed part, which refers to them by offset.
struct StringTable {
    start: usize,
    texts: Fields,
}

impl StringTable {
    fn offset(&mut self, name: &str) -> u32 {
        let offset = (self.start + self.texts.bytes.len()) as u32;
        self.texts.bytes.extend(Fields::new(true).wide_text(name).bytes);
        if name.is_empty() { 0 } else { offset }
    }
}

impl<W: Write + Seek> Machine<W> {
    /// Logs a provider's event for `thread`, which need not be running.
    pub fn event(&mut self, thread: Thread, event: &Event, payload: Fields) {
        let mut items = self.fields();
        for (index, (item_type, data)) in event.items.iter().enumerate() {
            let padded = data.len().next_multiple_of(8);
            let is_linked = index + 1 < event.items.len();
            items = items
                .u16(8 + padded as u16)
                .u16(*item_type)
                .u16(is_linked.into())
                .u16(data.len() as u16)
                .raw(data)
                .zeros(padded - data.len());
        }
        let (pid, tid) = self.ids(Some(thread));
        let size = 80 + items.bytes.len() + payload.bytes.len();
        let header = self.fields().u16(size as u16).raw(&[0x12 + u8::from(self.format.wide), 0xC0]);
        let header =
            header.u16(event.flags | u16::from(!event.items.is_empty())).u16(0).u32(tid).u32(pid).i64(self.ticks());
        let header =
            header.guid(event.provider).u16(event.id).raw(&[event.version, 0, 4, event.opcode]).u16(event.task);
        let header = header.u64(0x30).zeros(8).guid(event.activity).raw(&items.bytes);
        self.log_raw(self.cpu_of(thread).unwrap_or(0), &header.bytes, &payload.bytes);
    }

    /// Logs the schema record that a merge writes for `event`. `names` are those of its provider, task and opcode.
    pub fn embed_schema(&mut self, event: &Event, names: [&str; 3], properties: &[Property], top_level: u32) {
        let mut texts = StringTable { start: 112 + 24 * properties.len(), texts: self.fields() };
        let [provider, task, opcode] = names.map(|name| texts.offset(name));
        let mut info = self
            .fields()
            .guid(event.provider)
            .zeros(16)
            .u16(event.id)
            .raw(&[event.version, 0, 4, event.opcode])
            .zeros(14);
        info = info
            .u32(provider)
            .zeros(12)
            .u32(task)
            .u32(opcode)
            .zeros(24)
            .u32(properties.len() as u32)
            .u32(top_level)
            .u32(0);
        for Property { name, flags, types, map, count, length } in properties {
            info = info
                .u32(*flags)
                .u32(texts.offset(name))
                .u16(types.0)
                .u16(types.1)
                .u32(texts.offset(map))
                .u16(*count)
                .u16(*length)
                .u32(0);
        }
        self.log_classic(0, SCHEMA_CLASS, 32, 0, info.raw(&texts.texts.bytes));
    }

    pub fn embed_map(&mut self, provider: u128, name: &str, is_bits: bool, labels: &[(u32, &str)]) {
        let mut texts = StringTable { start: 16 + 8 * labels.len(), texts: self.fields() };
        let start = self
            .fields()
            .guid(provider)
            .u32(texts.offset(name))
            .u32(1 + u32::from(is_bits))
            .u32(labels.len() as u32)
            .u32(0);
        let map = labels.iter().fold(start, |map, (value, label)| map.u32(texts.offset(label)).u32(*value));
        self.log_classic(0, SCHEMA_CLASS, 33, 0, map.raw(&texts.texts.bytes));
    }

    /// Logs a kernel record for the running thread, and its stack.
    pub fn log_with_stack(&mut self, thread: Thread, hook: u16, version: u8, payload: Fields) {
        let cpu = self.cpu_of(thread).expect("only a running thread can log");
        self.log(cpu, hook, version, payload);
        self.walk_stack(cpu, Some(thread), &self.threads[thread.0].stack.clone());
    }
}
