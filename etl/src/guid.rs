use std::fmt;

/// A GUID, held as one number whose hexadecimal digits are in the order in which the GUID is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Guid(pub u128);

impl Guid {
    /// Windows stores the first three fields little-endian and the last eight bytes in order.
    #[inline]
    pub fn from_stored(bytes: [u8; 16]) -> Self {
        let stored = u128::from_le_bytes(bytes);
        let fields = (stored as u64) << 32 | u64::from(((stored >> 32) as u32).rotate_left(16));
        Self(u128::from(fields) << 64 | u128::from(((stored >> 64) as u64).swap_bytes()))
    }

    /// Parses a GUID with or without braces and dashes. Returns `None` unless it has 32 hexadecimal digits.
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.trim().trim_matches(['{', '}']).replace('-', "");
        u128::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 32).map(Self)
    }
}

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        uuid::Uuid::from_u128(self.0).hyphenated().fmt(f)
    }
}
