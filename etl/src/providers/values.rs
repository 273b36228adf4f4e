//! Formats a payload's values as text. An array becomes one value, in JSON.

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use chrono::{DateTime, SecondsFormat};

use super::schema::{Amount, EventSchema, Field, Shown, ValueMap, types};
use crate::clock::UNIX_EPOCH_AS_FILETIME;
use crate::payload::{Payload, push_wide_text};

/// The most text that [`Values`] holds, because Arrow's string offsets have only 31 bits.
const MAX_TEXT_BYTES: usize = 1 << 30;

/// The values of many events, concatenated in `text` as UTF-8. `ends` holds the offset at which each value ends.
#[derive(Default)]
pub struct Values {
    pub text: Vec<u8>,
    pub ends: Vec<i32>,
    slots: Vec<Option<u64>>,
    /// This and `text_limit` bound the work and the text for the current event. Both are proportional to the payload's
    /// size, so a hostile schema cannot expand a small payload without limit.
    steps_left: usize,
    text_limit: usize,
}

/// Whether JSON needs quotes around a value.
type IsText = bool;

impl Values {
    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }

    /// Adds a value for each of the schema's keys, and returns the number of payload bytes left over. Returns `None`,
    /// and adds nothing, if the payload does not fit the schema or exceeds the limits.
    pub fn add(&mut self, schema: &EventSchema, mut payload: Payload) -> Option<usize> {
        let text_before = self.text.len();
        let ends_before = self.ends.len();
        let size = payload.rest().len();
        self.steps_left = 4 * size + 256;
        self.text_limit = (text_before + 64 * size + 2048).min(MAX_TEXT_BYTES);
        self.slots.clear();
        self.slots.resize(schema.slots, None);
        if self.unfold(&schema.fields, &mut payload).is_some() {
            return Some(payload.rest().len());
        }
        self.text.truncate(text_before);
        self.ends.truncate(ends_before);
        None
    }

    #[inline(always)]
    fn step(&mut self) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1).filter(|_| self.text.len() <= self.text_limit)?;
        Some(())
    }

    fn unfold(&mut self, fields: &[Field], payload: &mut Payload) -> Option<()> {
        for field in fields {
            if field.is_unfolded() {
                self.unfold(&field.members, payload)?;
            } else {
                self.field(field, payload)?;
                self.ends.push(self.text.len() as i32);
            }
            self.step()?;
        }
        Some(())
    }

    /// Resolves a count or length. Returns `Some(None)` if the schema states none, and `None` if it cannot be read.
    #[inline(always)]
    fn amount(&self, amount: Amount, payload: &mut Payload) -> Option<Option<usize>> {
        Some(match amount {
            Amount::Unstated => None,
            Amount::Fixed(fixed) => Some(fixed.into()),
            Amount::InPayload => Some(payload.u16()?.into()),
            Amount::InSlot(slot) => Some(u32::try_from((*self.slots.get(usize::from(slot))?)?).ok()? as usize),
        })
    }

    #[inline(always)]
    fn field(&mut self, field: &Field, payload: &mut Payload) -> Option<IsText> {
        match self.amount(field.count, payload)? {
            None => self.item(field, payload),
            Some(count) => self.array(field, payload, count),
        }
    }

    #[inline(never)]
    fn array(&mut self, field: &Field, payload: &mut Payload, count: usize) -> Option<IsText> {
        if field.shown == Shown::Text && [types::U8, types::U16].contains(&field.value_type) {
            return self.text(payload, field.value_type == types::U16, Some(count));
        }
        self.push("[");
        for index in 0..count {
            self.push(if index > 0 { "," } else { "" });
            self.in_json(|this| this.item(field, payload))?;
        }
        self.push("]");
        Some(false)
    }

    fn in_json(&mut self, write: impl FnOnce(&mut Self) -> Option<IsText>) -> Option<()> {
        let start = self.text.len();
        if write(self)? {
            let plain = self.text.split_off(start);
            serde_json::to_writer(&mut self.text, str::from_utf8(&plain).ok()?).ok()?;
        }
        self.step()
    }

    #[inline(always)]
    fn item(&mut self, field: &Field, payload: &mut Payload) -> Option<IsText> {
        let length = self.amount(field.length, payload)?;
        match field.value_type {
            types::WIDE_TEXT | types::TEXT => self.text(payload, field.value_type == types::WIDE_TEXT, length),
            types::I8 => self.number(field, payload.i8()?.into()),
            types::U8 => self.number(field, payload.u8()?.into()),
            types::I16 => self.number(field, payload.u16()?.cast_signed().into()),
            types::U16 => self.number(field, payload.u16()?.into()),
            types::I32 => self.number(field, payload.i32()?.into()),
            types::U32 => self.number(field, payload.u32()?.into()),
            types::I64 => self.number(field, payload.i64()?.into()),
            types::U64 => self.number(field, payload.u64()?.into()),
            types::BOOLEAN => self.boolean(payload.u32()? != 0),
            types::POINTER | types::SIZE => self.hexadecimal(field, payload.pointer()?),
            _ => self.rare_item(field, payload, length),
        }
    }

    #[inline(never)]
    fn rare_item(&mut self, field: &Field, payload: &mut Payload, length: Option<usize>) -> Option<IsText> {
        match field.value_type {
            types::NULL => Some(true),
            types::F32 => Some(f32::from_bits(payload.u32()?)).and_then(|real| self.show(real, !real.is_finite())),
            types::F64 => Some(f64::from_bits(payload.u64()?)).and_then(|real| self.show(real, !real.is_finite())),
            types::BINARY => {
                self.binary(field, payload.bytes(length.unwrap_or(if field.shown == Shown::Ipv6 { 16 } else { 0 }))?)
            }
            types::GUID => self.show(payload.guid()?, true),
            types::FILETIME => self.filetime(payload.i64()?),
            types::SYSTEMTIME => {
                let parts: Option<Vec<u16>> = (0..8).map(|_| payload.u16()).collect();
                let [year, month, _, day, hour, minute, second, ms] = <[u16; 8]>::try_from(parts?).ok()?;
                self.show(format_args!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{ms:03}"), true)
            }
            types::SID => self.show(payload.sid()?, true),
            types::TOKEN_USER => self.show(crate::kernel::process::sid(payload)?, true),
            types::HEX32 => self.hexadecimal(field, payload.u32()?.into()),
            types::HEX64 => self.hexadecimal(field, payload.u64()?),
            types::COUNTED_WIDE_TEXT | types::COUNTED_TEXT | types::MOF_COUNTED_WIDE_TEXT..=types::REST_AS_TEXT => {
                let size = match field.value_type {
                    types::BIG_ENDIAN_COUNTED_WIDE_TEXT | types::BIG_ENDIAN_COUNTED_TEXT => {
                        payload.u16()?.swap_bytes().into()
                    }
                    types::REST_AS_WIDE_TEXT | types::REST_AS_TEXT => payload.rest().len(),
                    _ => payload.u16()?.into(),
                };
                let is_wide = field.value_type.is_multiple_of(2);
                let bytes = payload.bytes(size)?;
                self.text(&mut Payload::new(bytes, false), is_wide, Some(size >> u8::from(is_wide)))
            }
            types::WIDE_CHARACTER | types::CHARACTER => {
                self.text(payload, field.value_type == types::WIDE_CHARACTER, Some(1))
            }
            types::COUNTED_BINARY | types::HEX_DUMP => {
                let size =
                    if field.value_type == types::HEX_DUMP { payload.u32()? as usize } else { payload.u16()?.into() };
                self.binary(field, payload.bytes(size)?)
            }
            types::STRUCT => {
                self.push("{");
                for (index, member) in field.members.iter().enumerate() {
                    self.push(if index > 0 { "," } else { "" });
                    self.in_json(|this| this.show(&member.name, true))?;
                    self.push(":");
                    self.in_json(|this| this.field(member, payload))?;
                }
                self.show('}', false)
            }
            _ => None,
        }
    }

    fn show(&mut self, value: impl std::fmt::Display, is_text: IsText) -> Option<IsText> {
        write!(self.text, "{value}").ok().map(|()| is_text)
    }

    fn boolean(&mut self, value: bool) -> Option<IsText> {
        self.push(if value { "true" } else { "false" });
        Some(false)
    }

    #[inline(always)]
    fn push(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    /// `length` is in characters. Without one the text ends at its terminator or with the payload.
    fn text(&mut self, payload: &mut Payload, is_wide: bool, length: Option<usize>) -> Option<IsText> {
        let source = match length {
            Some(length) => payload.bytes(length.checked_mul(1 + usize::from(is_wide))?)?,
            None => payload.rest(),
        };
        let used = if is_wide {
            push_wide_text(source, &mut self.text)
        } else {
            let end = source.iter().position(|&byte| byte == 0).unwrap_or(source.len());
            self.push(&String::from_utf8_lossy(&source[..end]));
            source.len().min(end + 1)
        };
        payload.skip(if length.is_some() { 0 } else { used }).map(|()| true)
    }

    fn save_in_slot(&mut self, field: &Field, value: u64) {
        if let Some(slot) = self.slots.get_mut(usize::from(field.slot)) {
            *slot = Some(value);
        }
    }

    #[inline(always)]
    fn number(&mut self, field: &Field, value: i128) -> Option<IsText> {
        self.save_in_slot(field, value as u64);
        if field.shown == Shown::AsItsType && field.map.is_none() {
            self.decimal(value)
        } else {
            self.as_asked(field, value)
        }
    }

    /// Writes a number in the form that its schema asks for.
    #[inline(never)]
    fn as_asked(&mut self, field: &Field, value: i128) -> Option<IsText> {
        match (field.shown, &field.map) {
            (_, Some(map)) if self.label(map, value as u64) => Some(true),
            (Shown::Boolean, _) => self.boolean(value != 0),
            (Shown::Hexadecimal, _) => {
                let bits = match field.value_type {
                    types::I8 => 8,
                    types::I16 => 16,
                    types::I32 => 32,
                    _ => 64,
                };
                self.hex_digits(value as u64 & u64::MAX >> (64 - bits))
            }
            (Shown::FileTime, _) => self.filetime(value as i64),
            (Shown::Port, _) => self.show((value as u16).swap_bytes(), false),
            (Shown::Ipv4, _) => self.show(Ipv4Addr::from((value as u32).to_le_bytes()), true),
            _ => self.decimal(value),
        }
    }

    #[inline(always)]
    fn decimal(&mut self, value: i128) -> Option<IsText> {
        let mut digits = itoa::Buffer::new();
        self.push(if value < 0 { digits.format(value as i64) } else { digits.format(value as u64) });
        Some(false)
    }

    fn hexadecimal(&mut self, field: &Field, value: u64) -> Option<IsText> {
        self.save_in_slot(field, value);
        if field.map.as_ref().is_some_and(|map| self.label(map, value)) { Some(true) } else { self.hex_digits(value) }
    }

    fn hex_digits(&mut self, value: u64) -> Option<IsText> {
        self.push("0x");
        let digits = (64 - (value | 1).leading_zeros()).div_ceil(4);
        self.text.extend((0..digits).rev().map(|place| hex_digit(value >> (4 * place))));
        Some(true)
    }

    /// Writes the value's label, or the labels of its bits. Returns false, and writes nothing, if the map has none.
    fn label(&mut self, map: &ValueMap, value: u64) -> bool {
        // A map's values have 32 bits, but a negative value arrives here sign-extended to 64.
        let Some(value) = u32::try_from(value).ok().or(i32::try_from(value as i64).ok().map(i32::cast_unsigned)) else {
            return false;
        };
        let start = self.text.len();
        let mut unnamed = value;
        if let Some((_, label)) = map.labels.iter().find(|entry| entry.0 == value) {
            self.push(label);
            return true;
        }
        for (bits, label) in map.labels.iter().filter(|(bits, _)| map.is_bits && *bits != 0 && value & bits == *bits) {
            self.push(if self.text.len() > start { "|" } else { "" });
            self.push(label);
            unnamed &= !bits;
        }
        if unnamed != value && unnamed != 0 {
            self.show(format_args!("|{unnamed:#x}"), true);
        }
        unnamed != value
    }

    fn binary(&mut self, field: &Field, bytes: &[u8]) -> Option<IsText> {
        let socket = |address: std::net::IpAddr| SocketAddr::new(address, u16::from_be_bytes([bytes[2], bytes[3]]));
        match (field.shown, bytes) {
            (Shown::Ipv6, _) if bytes.len() == 16 => self.show(Ipv6Addr::from(*bytes.first_chunk::<16>()?), true),
            (Shown::SocketAddress, [2, 0, _, _, a, b, c, d, ..]) => self.show(socket([*a, *b, *c, *d].into()), true),
            (Shown::SocketAddress, [23, 0, ..]) if bytes.len() >= 24 => {
                self.show(socket((*bytes[8..].first_chunk::<16>()?).into()), true)
            }
            _ => {
                self.text
                    .extend(bytes.iter().flat_map(|&byte| [hex_digit((byte >> 4).into()), hex_digit(byte.into())]));
                Some(true)
            }
        }
    }

    fn filetime(&mut self, ticks: i64) -> Option<IsText> {
        let since_1970 = ticks.saturating_sub(UNIX_EPOCH_AS_FILETIME);
        let time =
            DateTime::from_timestamp(since_1970.div_euclid(10_000_000), since_1970.rem_euclid(10_000_000) as u32 * 100);
        match time.filter(|_| ticks > 0) {
            Some(time) => self.show(time.to_rfc3339_opts(SecondsFormat::Nanos, true), true),
            None => self.show(ticks, false),
        }
    }
}

fn hex_digit(low_bits: u64) -> u8 {
    b"0123456789abcdef"[low_bits as usize & 15]
}
