use crate::guid::Guid;

/// Reads a payload's packed fields in order. Reading a number past the end returns `None`. Reading terminated text
/// never fails, because Windows does not validate it and may leave the last string out.
#[derive(Clone, Copy)]
pub struct Payload<'a> {
    rest: &'a [u8],
    wide: bool,
}

macro_rules! numbers {
    ($($number:ident),*) => {$(
        #[inline]
        pub fn $number(&mut self) -> Option<$number> {
            self.array().map($number::from_le_bytes)
        }
    )*};
}

impl<'a> Payload<'a> {
    /// `wide` says that pointers have 8 bytes.
    #[inline]
    pub fn new(bytes: &'a [u8], wide: bool) -> Self {
        Self { rest: bytes, wide }
    }

    numbers!(u8, i8, u16, u32, i32, u64, i64);

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (head, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*head)
    }

    #[inline]
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    #[inline]
    pub fn skip(&mut self, count: usize) -> Option<()> {
        self.bytes(count).map(|_| ())
    }

    /// Returns a reader that starts `offset` bytes further on, or `None` if that is past the end.
    #[inline]
    pub fn at(mut self, offset: usize) -> Option<Self> {
        self.skip(offset).map(|()| self)
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn pointer_size(&self) -> usize {
        if self.wide { 8 } else { 4 }
    }

    #[inline]
    pub fn pointer(&mut self) -> Option<u64> {
        if self.wide { self.u64() } else { self.u32().map(u64::from) }
    }

    #[inline]
    pub fn guid(&mut self) -> Option<Guid> {
        self.array().map(Guid::from_stored)
    }

    /// Reads UTF-16 text up to its terminator.
    pub fn wide_text(&mut self) -> String {
        let mut text = Vec::new();
        self.rest = &self.rest[push_wide_text(self.rest, &mut text)..];
        String::from_utf8(text).unwrap_or_default()
    }

    /// Reads a SID and formats it like `S-1-5-18`. Returns `None` if it is cut short.
    pub fn sid(&mut self) -> Option<String> {
        let (revision, parts) = (self.u8()?, self.u8()?);
        let authority = self.array::<6>()?.iter().fold(0, |high, &low| high << 8 | u64::from(low));
        (0..parts).try_fold(format!("S-{revision}-{authority}"), |text, _| Some(format!("{text}-{}", self.u32()?)))
    }

    /// Reads UTF-16 text from a field of `units` code units. Returns `None` if the field is cut short.
    pub fn fixed_wide_text(&mut self, units: usize) -> Option<String> {
        Some(Self::new(self.bytes(2 * units)?, self.wide).wide_text())
    }

    /// Reads 8-bit text up to its terminator. The trace does not name its code page, so bytes that are not UTF-8 become
    /// U+FFFD.
    pub fn narrow_text(&mut self) -> String {
        let length = self.rest.iter().position(|&byte| byte == 0).unwrap_or(self.rest.len());
        let text = String::from_utf8_lossy(&self.rest[..length]).into_owned();
        self.rest = self.rest.get(length + 1..).unwrap_or_default();
        text
    }
}

/// Appends the UTF-16 text at the start of `bytes` as UTF-8, and returns how many bytes it takes with its terminator.
#[inline]
pub(crate) fn push_wide_text(bytes: &[u8], out: &mut Vec<u8>) -> usize {
    let mut rest = bytes;
    // Nearly all text is ASCII, which is copied four characters at a time.
    while let Some((four, after)) = rest.split_first_chunk::<8>() {
        out.extend_from_slice(&[four[0], four[2], four[4], four[6]]);
        let units = u64::from_le_bytes(*four);
        let zero_or_not_ascii = (units | units.wrapping_sub(0x0001_0001_0001_0001)) & 0xFF80_FF80_FF80_FF80;
        if zero_or_not_ascii != 0 {
            let ascii_count = zero_or_not_ascii.trailing_zeros() as usize / 16;
            out.truncate(out.len() - 4 + ascii_count);
            rest = &rest[2 * ascii_count..];
            break;
        }
        rest = after;
    }
    bytes.len() - rest.len() + if rest.starts_with(&[0, 0]) { 2 } else { push_any_wide_text(rest, out) }
}

fn push_any_wide_text(bytes: &[u8], out: &mut Vec<u8>) -> usize {
    let (units, _) = bytes.as_chunks::<2>();
    let units = &units[..units.iter().position(|unit| *unit == [0, 0]).unwrap_or(units.len())];
    for decoded in char::decode_utf16(units.iter().map(|unit| u16::from_le_bytes(*unit))) {
        out.extend_from_slice(decoded.unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut [0; 4]).as_bytes());
    }
    bytes.len().min(2 * units.len() + 2)
}

/// Returns `None` for empty text, so that an unknown value is stored as NULL.
pub fn non_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::Payload;

    #[test]
    fn wide_text_of_any_length_and_alphabet_is_read_up_to_its_terminator() {
        for ascii in 0..10 {
            for other in ["", "\u{7f}", "\u{80}", "\u{100}x", "é and more", "😀"] {
                let text = "abcdefghij"[..ascii].to_owned() + other;
                let encoded = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
                assert_eq!(Payload::new(&encoded(&text), false).wide_text(), text);
                let both = encoded(&format!("{text}\0next"));
                let mut fields = Payload::new(&both, false);
                assert_eq!([fields.wide_text(), fields.wide_text()], [&text, "next"]);
            }
        }
    }
}
