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

    pub fn guid(&mut self) -> Option<Guid> {
        self.array().map(Guid::from_stored)
    }

    /// Reads UTF-16 text up to its terminator.
    pub fn wide_text(&mut self) -> String {
        let mut text = String::new();
        self.rest = &self.rest[push_wide_text(self.rest, &mut text)..];
        text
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

/// Appends the UTF-16 text at the start of `bytes`, and returns how many bytes it takes with its terminator.
pub fn push_wide_text(bytes: &[u8], out: &mut String) -> usize {
    let (units, _) = bytes.as_chunks::<2>();
    let units = &units[..units.iter().position(|unit| *unit == [0, 0]).unwrap_or(units.len())];
    out.reserve(units.len());
    for (number, block) in units.chunks(64).enumerate() {
        let mut narrow = [0; 64];
        let all_bits = block.iter().zip(&mut narrow).fold(0, |bits, (unit, byte)| {
            *byte = unit[0];
            bits | u16::from_le_bytes(*unit)
        });
        if let Some(ascii) = str::from_utf8(&narrow[..block.len()]).ok().filter(|_| all_bits < 0x80) {
            out.push_str(ascii);
            continue;
        }
        let decoded = char::decode_utf16(units[64 * number..].iter().map(|unit| u16::from_le_bytes(*unit)));
        out.extend(decoded.map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER)));
        break;
    }
    bytes.len().min(2 * units.len() + 2)
}

/// Returns `None` for empty text, so that an unknown value is stored as NULL.
pub fn non_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}
