//! Builds the bytes of headers and payloads.

/// A builder for packed little-endian fields.
#[derive(Clone)]
pub struct Fields {
    pub bytes: Vec<u8>,
    wide: bool,
}

macro_rules! numbers {
    ($($number:ident),*) => {$(
        pub fn $number(self, value: $number) -> Self {
            self.raw(&value.to_le_bytes())
        }
    )*};
}

impl Fields {
    pub fn new(wide: bool) -> Self {
        Self { bytes: Vec::with_capacity(320), wide }
    }

    numbers!(u8, u16, u32, u64, i64);

    pub fn raw(mut self, bytes: &[u8]) -> Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    pub fn zeros(mut self, count: usize) -> Self {
        self.bytes.resize(self.bytes.len() + count, 0);
        self
    }

    /// Appends a pointer. On a 32-bit machine only its low half is written.
    pub fn pointer(self, value: u64) -> Self {
        if self.wide { self.u64(value) } else { self.u32(value as u32) }
    }

    pub fn pointers(self, values: &[u64]) -> Self {
        values.iter().fold(self, |fields, &value| fields.pointer(value))
    }

    pub fn guid(self, guid: u128) -> Self {
        self.u32((guid >> 96) as u32)
            .u16((guid >> 80) as u16)
            .u16((guid >> 64) as u16)
            .raw(&(guid as u64).to_be_bytes())
    }

    pub fn wide_text(self, text: &str) -> Self {
        text.encode_utf16().fold(self, Self::u16).u16(0)
    }

    pub fn narrow_text(self, text: &str) -> Self {
        self.raw(text.as_bytes()).u8(0)
    }
}
