//! TraceLogging, whose events carry their own schema.

use super::schema::{Amount, EventSchema, Field, MAX_FIELDS, MAX_STRUCT_DEPTH, Shown, trim_name, types};
use crate::payload::{Payload, non_empty};

const MORE_FOLLOWS: u8 = 0x80;

pub fn provider_name(traits: &[u8]) -> Option<String> {
    non_empty(trim_name(&Payload::new(traits, false).at(2)?.narrow_text()))
}

pub fn parse(bytes: &[u8]) -> Option<EventSchema> {
    let size = Payload::new(bytes, false).u16()?;
    let mut rest = Payload::new(bytes.get(2..size.into())?, false);
    skip_tags(&mut rest)?;
    let name = trim_name(&rest.narrow_text());
    let mut fields = Vec::new();
    let mut fields_left = MAX_FIELDS;
    while !rest.rest().is_empty() {
        fields.push(field(&mut rest, 0, &mut fields_left)?);
    }
    let stem = ["Start", "Stop", "Begin", "End"].iter().find_map(|ending| name.strip_suffix(ending));
    let stem = stem.map(|stem| stem.trim_end_matches(['/', '_', '.', '-', ' '])).filter(|stem| !stem.is_empty());
    let task = non_empty(stem.unwrap_or(&name).to_owned());
    Some(EventSchema::new(non_empty(name), task, fields))
}

fn skip_tags(rest: &mut Payload) -> Option<()> {
    while rest.u8()? & MORE_FOLLOWS != 0 {}
    Some(())
}

fn field(rest: &mut Payload, depth: usize, fields_left: &mut usize) -> Option<Field> {
    *fields_left = fields_left.checked_sub(1).filter(|_| depth <= MAX_STRUCT_DEPTH)?;
    let (name, in_type) = (trim_name(&rest.narrow_text()), rest.u8()?);
    let out_type = if in_type & MORE_FOLLOWS != 0 { rest.u8()? } else { 0 };
    if out_type & MORE_FOLLOWS != 0 {
        skip_tags(rest)?;
    }
    let mut field = Field { name, value_type: (in_type & 0x1F).into(), ..Field::default() };
    match in_type & 0x60 {
        0x20 => field.count = Amount::Fixed(rest.u16()?),
        0x40 => field.count = Amount::InPayload,
        // Only the provider's own decoder understands a custom type, so its value is shown as bytes.
        0x60 => {
            return rest
                .u16()
                .and_then(|size| rest.skip(size.into()))
                .map(|()| Field { value_type: types::COUNTED_BINARY, ..field });
        }
        _ => {}
    }
    match (field.value_type, out_type & !MORE_FOLLOWS) {
        (types::STRUCT, members) => {
            field.members = (0..members).map(|_| self::field(rest, depth + 1, fields_left)).collect::<Option<_>>()?
        }
        (_, 2) => field.shown = Shown::Text,
        (_, 3) => field.shown = Shown::Boolean,
        (_, 4 | 14 | 15 | 37) => field.shown = Shown::Hexadecimal,
        (types::I64 | types::U64, 16) => field.shown = Shown::FileTime,
        (_, 7) => field.shown = Shown::Port,
        (_, 8) => field.shown = Shown::Ipv4,
        (_, 9) => field.shown = Shown::Ipv6,
        (_, 10) => field.shown = Shown::SocketAddress,
        _ => {}
    }
    if field.value_type == types::BINARY {
        field.value_type = types::COUNTED_BINARY;
    }
    Some(field)
}
