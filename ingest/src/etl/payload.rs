use super::guid::Guid;

/// Reads a payload's packed fields in order. A number past the end is `None`; text is lenient,
/// because Windows does not validate it and may leave the last string out.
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

    /// A reader that starts `offset` bytes further on.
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

    /// UTF-16 text up to its terminator.
    pub fn wide_text(&mut self) -> String {
        let (units, _) = self.rest.as_chunks::<2>();
        let length = units.iter().position(|unit| *unit == [0, 0]).unwrap_or(units.len());
        self.rest = self.rest.get(2 * length + 2..).unwrap_or_default();
        let units = &units[..length];
        if units.iter().all(|&[low, high]| low < 0x80 && high == 0) {
            return String::from_utf8(units.iter().map(|unit| unit[0]).collect()).unwrap_or_default();
        }
        char::decode_utf16(units.iter().map(|unit| u16::from_le_bytes(*unit)))
            .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
            .collect()
    }

    /// UTF-16 text in a field of `units` code units.
    pub fn fixed_wide_text(&mut self, units: usize) -> Option<String> {
        Some(Self::new(self.bytes(2 * units)?, self.wide).wide_text())
    }

    /// 8-bit text up to its terminator. The trace does not name its code page, so what is not
    /// UTF-8 becomes U+FFFD.
    pub fn narrow_text(&mut self) -> String {
        let length = self.rest.iter().position(|&byte| byte == 0).unwrap_or(self.rest.len());
        let text = String::from_utf8_lossy(&self.rest[..length]).into_owned();
        self.rest = self.rest.get(length + 1..).unwrap_or_default();
        text
    }
}

/// Empty text is unknown, and unknown is NULL.
pub fn non_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}
