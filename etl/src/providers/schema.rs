//! The layout of an event's payload, whether it comes from a manifest, TraceLogging or a merge.

use std::sync::Arc;

use foldhash::HashMap;

/// The most fields in one schema. Real schemas have far fewer, and the limit rejects a huge or circular one quickly.
pub const MAX_FIELDS: usize = 4096;
pub const MAX_STRUCT_DEPTH: usize = 16;
const MAX_NAME_CHARS: usize = 256;

/// The type codes of fields. Manifests and TraceLogging use the same ones.
pub mod types {
    pub const NULL: u16 = 0;
    pub const WIDE_TEXT: u16 = 1;
    pub const TEXT: u16 = 2;
    pub const I8: u16 = 3;
    pub const U8: u16 = 4;
    pub const I16: u16 = 5;
    pub const U16: u16 = 6;
    pub const I32: u16 = 7;
    pub const U32: u16 = 8;
    pub const I64: u16 = 9;
    pub const U64: u16 = 10;
    pub const F32: u16 = 11;
    pub const F64: u16 = 12;
    pub const BOOLEAN: u16 = 13;
    pub const BINARY: u16 = 14;
    pub const GUID: u16 = 15;
    pub const POINTER: u16 = 16;
    pub const FILETIME: u16 = 17;
    pub const SYSTEMTIME: u16 = 18;
    pub const SID: u16 = 19;
    pub const HEX32: u16 = 20;
    pub const HEX64: u16 = 21;
    pub const COUNTED_WIDE_TEXT: u16 = 22;
    pub const COUNTED_TEXT: u16 = 23;
    pub const STRUCT: u16 = 24;
    pub const COUNTED_BINARY: u16 = 25;
    // Only the schemas that a merge embeds use the codes below. In each pair of text types, the UTF-16 one has the even
    // code.
    pub const MOF_COUNTED_WIDE_TEXT: u16 = 300;
    pub const BIG_ENDIAN_COUNTED_WIDE_TEXT: u16 = 302;
    pub const BIG_ENDIAN_COUNTED_TEXT: u16 = 303;
    pub const REST_AS_WIDE_TEXT: u16 = 304;
    pub const REST_AS_TEXT: u16 = 305;
    pub const WIDE_CHARACTER: u16 = 306;
    pub const CHARACTER: u16 = 307;
    pub const SIZE: u16 = 308;
    pub const HEX_DUMP: u16 = 309;
    pub const TOKEN_USER: u16 = 310;

    /// The types' names, indexed by code, as a manifest spells them after `win:`.
    #[rustfmt::skip]
    pub const NAMES: [&str; 26] = [
        "Null", "UnicodeString", "AnsiString", "Int8", "UInt8", "Int16", "UInt16", "Int32", "UInt32", "Int64", "UInt64",
        "Float", "Double", "Boolean", "Binary", "GUID", "Pointer", "FILETIME", "SYSTEMTIME", "SID", "HexInt32",
        "HexInt64", "CountedUnicodeString", "CountedAnsiString", "", "CountedBinary",
    ];
}

/// How a schema asks for a value to be shown.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Shown {
    #[default]
    AsItsType,
    Text,
    Boolean,
    /// Also HRESULTs, NTSTATUS codes and code pointers.
    Hexadecimal,
    FileTime,
    Port,
    Ipv4,
    Ipv6,
    SocketAddress,
}

/// How many items an array has, or how long a text or binary value is.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Amount {
    #[default]
    Unstated,
    Fixed(u16),
    /// The amount is a `u16` just before the value.
    InPayload,
    /// The amount is the value of the earlier field with this slot.
    InSlot(u16),
}

pub struct ValueMap {
    pub is_bits: bool,
    pub labels: Vec<(u32, String)>,
}

#[derive(Clone, Default)]
pub struct Field {
    pub name: String,
    pub value_type: u16,
    pub shown: Shown,
    pub count: Amount,
    pub length: Amount,
    pub map: Option<Arc<ValueMap>>,
    pub members: Vec<Field>,
    /// The index under which this field's value is saved, so that a later field can use it as a count or length.
    pub slot: u16,
}

#[derive(Default)]
pub struct EventSchema {
    pub name: Option<String>,
    /// The name that an activity's start event and stop event share.
    pub task: Option<String>,
    pub fields: Vec<Field>,
    /// The name of each value that an event yields, in order. A struct's members are named `outer.inner`.
    pub keys: Vec<String>,
    pub slots: usize,
}

/// Trims a name and limits its length, because names are repeated in the text of every event.
pub fn trim_name(name: &str) -> String {
    name.trim().chars().take(MAX_NAME_CHARS).collect()
}

impl EventSchema {
    pub fn new(name: Option<String>, task: Option<String>, fields: Vec<Field>) -> Self {
        let mut schema = Self { name, task, ..Self::default() };
        schema.add_keys(&fields, Some(""), &mut HashMap::default());
        Self { fields, ..schema }
    }

    /// Creates a schema whose event is named as TraceEvent would name it: `Task/Opcode`, or the task alone.
    pub fn of_task(task: Option<String>, opcode: Option<String>, fields: Vec<Field>) -> Self {
        let opcode = opcode.map(|name| name.trim_start_matches("win:").to_owned()).filter(|name| name != "Info");
        Self::new(
            task.clone().into_iter().chain(opcode).reduce(|task, opcode| format!("{task}/{opcode}")),
            task,
            fields,
        )
    }

    /// Adds the keys of `fields` and counts the slots that they need. `prefix` is `None` inside an array, whose members
    /// get no keys because the whole array is one value.
    fn add_keys(&mut self, fields: &[Field], prefix: Option<&str>, uses: &mut HashMap<String, usize>) {
        for field in fields {
            for amount in [field.count, field.length] {
                if let Amount::InSlot(slot) = amount {
                    self.slots = self.slots.max(usize::from(slot) + 1);
                }
            }
            let key = prefix.map(|prefix| format!("{prefix}{}", field.name));
            if field.is_unfolded() {
                self.add_keys(&field.members, key.map(|key| key + ".").as_deref(), uses);
                continue;
            }
            self.add_keys(&field.members, None, uses);
            // The keys of a map must be unique, so a repeated name gets a suffix such as `#2`.
            let Some(mut key) = key else { continue };
            while let count @ 2.. = *uses.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1) {
                key = format!("{key}#{count}");
            }
            self.keys.push(key);
        }
    }
}

impl Field {
    /// Whether the field is a struct but not an array, so that each of its members becomes a separate value.
    pub fn is_unfolded(&self) -> bool {
        self.value_type == types::STRUCT && self.count == Amount::Unstated
    }
}
