//! The schemas and value maps that a merge copies from the recording machine into the trace.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::schema::{Amount, EventSchema, Field, MAX_FIELDS, MAX_STRUCT_DEPTH, Shown, ValueMap, trim_name, types};
use crate::guid::Guid;
use crate::payload::{Payload, non_empty};

const FIRST_PROPERTY: usize = 112;
const PROPERTY_SIZE: usize = 24;
const IS_STRUCT: u32 = 0x1;
const LENGTH_IN_PROPERTY: u32 = 0x2;
const COUNT_IN_PROPERTY: u32 = 0x4;
const FIXED_LENGTH: u32 = 0x10;
const FIXED_COUNT: u32 = 0x20;
const FROM_MOF: u32 = 1;

/// Value maps, keyed by provider and map name.
pub type ValueMaps = HashMap<(Guid, String), Arc<ValueMap>>;

pub struct EventInfo {
    /// `guid` and `number` are the provider and the event's id. For a classic event they are its class and opcode.
    pub guid: Guid,
    pub number: u16,
    pub version: u8,
    pub provider_name: Option<String>,
    pub schema: EventSchema,
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Payload::new(bytes, false).at(offset)?.u32()
}

/// Reads the name whose position is stored at `offset`. Returns `None` if it is absent, empty or out of bounds.
fn name_at(bytes: &[u8], offset: usize) -> Option<String> {
    let name = bytes.get(u32_at(bytes, offset).filter(|&start| start > 0)? as usize..)?;
    non_empty(trim_name(&Payload::new(&name[..name.len().min(1024)], false).wide_text()))
}

pub fn add_map(payload: &[u8], maps: &mut ValueMaps) -> Option<()> {
    let (provider, block) = (Payload::new(payload, false).guid()?, payload.get(16..)?);
    let (kind, count) = (u32_at(block, 4)?, u32_at(block, 8).filter(|&count| count as usize <= block.len() / 8)?);
    let entry = |index: usize| Some((u32_at(block, 20 + 8 * index)?, name_at(block, 16 + 8 * index)?));
    // Kinds 1 and 2 are a manifest's value map and bit map. The other kinds belong to MOF classes, and their entries
    // have a different layout.
    if matches!(kind, 1 | 2) {
        let map = ValueMap { is_bits: kind == 2, labels: (0..count as usize).filter_map(entry).collect() };
        maps.insert((provider, name_at(block, 0)?), Arc::new(map));
    }
    Some(())
}

pub fn parse(bytes: &[u8], maps: &ValueMaps) -> Option<EventInfo> {
    let mut start = Payload::new(bytes, false);
    let (provider, class, id) = (start.guid()?, start.guid()?, start.u16()?);
    let [version, _channel, _level, opcode] = start.array()?;
    let mut properties =
        Properties { bytes, provider, maps, count: u32_at(bytes, 100)? as usize, fields_left: MAX_FIELDS };
    let fields = properties.fields(0..u32_at(bytes, 104)? as usize, 0)?;
    let (guid, number) = if u32_at(bytes, 48)? == FROM_MOF { (class, opcode.into()) } else { (provider, id) };
    let schema = EventSchema::of_task(name_at(bytes, 68), name_at(bytes, 72), fields);
    Some(EventInfo { guid, number, version, provider_name: name_at(bytes, 52), schema })
}

struct Properties<'a> {
    bytes: &'a [u8],
    provider: Guid,
    maps: &'a ValueMaps,
    count: usize,
    fields_left: usize,
}

impl Properties<'_> {
    fn fields(&mut self, indexes: Range<usize>, depth: usize) -> Option<Vec<Field>> {
        indexes.map(|index| self.field(index, depth)).collect()
    }

    fn field(&mut self, index: usize, depth: usize) -> Option<Field> {
        self.fields_left =
            self.fields_left.checked_sub(1).filter(|_| depth <= MAX_STRUCT_DEPTH && index < self.count)?;
        let offset = FIRST_PROPERTY + PROPERTY_SIZE * index;
        let mut entry = Payload::new(self.bytes, false).at(offset)?;
        let (flags, _name, value_type, out_type) = (entry.u32()?, entry.u32()?, entry.u16()?, entry.u16()?);
        let (_map, count, length) = (entry.u32()?, entry.u16()?, entry.u16()?);
        let amount = |number: u16, in_property: u32, fixed: u32, plain: u16| match flags {
            _ if flags & in_property != 0 => (usize::from(number) < MAX_FIELDS).then_some(Amount::InSlot(number)),
            _ if flags & fixed != 0 || number > plain => Some(Amount::Fixed(number)),
            _ => Some(Amount::Unstated),
        };
        let field = Field {
            name: name_at(self.bytes, offset + 4).unwrap_or_default(),
            count: amount(count, COUNT_IN_PROPERTY, FIXED_COUNT, 1)?,
            length: amount(length, LENGTH_IN_PROPERTY, FIXED_LENGTH, 0)?,
            slot: index.try_into().ok()?,
            ..Field::default()
        };
        if flags & IS_STRUCT != 0 {
            let first = usize::from(value_type);
            let members = self.fields(first..first + usize::from(out_type), depth + 1)?;
            return Some(Field { value_type: types::STRUCT, members, ..field });
        }
        let shown = match out_type {
            1 => Shown::Text,
            13 => Shown::Boolean,
            16..=19 | 29 | 31 | 32 | 37 => Shown::Hexadecimal,
            22 => Shown::Port,
            23 => Shown::Ipv4,
            24 => Shown::Ipv6,
            25 => Shown::SocketAddress,
            _ => Shown::AsItsType,
        };
        let map = name_at(self.bytes, offset + 12).and_then(|name| self.maps.get(&(self.provider, name))).cloned();
        Some(Field { value_type, shown, map, ..field })
    }
}
