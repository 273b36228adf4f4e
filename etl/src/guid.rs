use std::fmt;

/// A GUID, held as one number whose hexadecimal digits are in the order in which the GUID is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Guid(pub u128);

impl Guid {
    /// Windows stores the first three fields little-endian and the last eight bytes in order.
    pub fn from_stored(mut bytes: [u8; 16]) -> Self {
        bytes[0..4].reverse();
        bytes[4..6].reverse();
        bytes[6..8].reverse();
        Self(u128::from_be_bytes(bytes))
    }

    /// Parses a GUID with or without braces and dashes. Returns `None` unless it has 32 hexadecimal digits.
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.trim().trim_matches(['{', '}']).replace('-', "");
        u128::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 32).map(Self)
    }
}

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = [b'-'; 36];
        let digit_places = (0..36).filter(|place| ![8, 13, 18, 23].contains(place));
        for (place, digit) in digit_places.zip(self.0.to_be_bytes().into_iter().flat_map(|byte| [byte >> 4, byte & 15]))
        {
            text[place] = b"0123456789abcdef"[usize::from(digit)];
        }
        f.write_str(str::from_utf8(&text).map_err(|_| fmt::Error)?)
    }
}
