//! Plain XPRESS, the LZ77 variant of MS-XCA, which compressed buffers use.

use crate::payload::Payload;

/// Copies move this many bytes at once where there is room; the excess is overwritten later.
const STRIDE: usize = 32;

/// A stream's last match may be followed by this much padding.
const MAX_PADDING: usize = 64;

/// Decompresses until `output` is full, and returns the number of bytes written. That is less than the size of `output`
/// if the input is cut short or damaged.
pub fn decompress(input: &[u8], output: &mut [u8]) -> usize {
    let mut written = 0;
    expand(Payload::new(input, false), output, &mut written, false);
    written
}

/// Like [`decompress`], for an `output` that has room for the whole stream. A long match that reaches the end of
/// `output` while input remains means damage, so this stops before it. Copying it would fill the rest with
/// valid-looking copies of earlier records.
pub fn decompress_whole(input: &[u8], output: &mut [u8]) -> usize {
    let mut written = 0;
    expand(Payload::new(input, false), output, &mut written, true);
    written
}

#[inline(always)]
fn expand(mut input: Payload, output: &mut [u8], written: &mut usize, is_whole: bool) -> Option<()> {
    let mut spare_nibble = None;
    loop {
        // A set bit below the 32 flags marks their end.
        let mut flags = u64::from(input.u32()?) << 32 | 1 << 31;
        loop {
            let literals = flags.leading_zeros() as usize;
            copy_literals(&mut input, output, written, literals)?;
            flags <<= literals + 1;
            if flags == 0 {
                break;
            }
            let token = usize::from(input.u16()?);
            let length = match token & 7 {
                7 => long_length(&mut input, &mut spare_nibble).filter(|&length| {
                    !is_whole || length < output.len() - *written || input.rest().len() <= MAX_PADDING
                })?,
                short => short,
            };
            copy_match(output, written, (token >> 3) + 1, length.saturating_add(3))?;
        }
    }
}

#[inline(always)]
fn long_length(input: &mut Payload, spare_nibble: &mut Option<u8>) -> Option<usize> {
    let nibble = match spare_nibble.take() {
        Some(high) => high,
        None => {
            let both = input.u8()?;
            *spare_nibble = Some(both >> 4);
            both & 15
        }
    };
    if nibble < 15 {
        return Some(7 + usize::from(nibble));
    }
    Some(match input.u8()? {
        255 => match input.u16()? {
            0 => input.u32()? as usize,
            length => length.into(),
        },
        byte => 22 + usize::from(byte),
    })
}

/// Copies `count` literal bytes. Returns `None` if the output or the input ends first.
#[inline(always)]
fn copy_literals(input: &mut Payload, output: &mut [u8], written: &mut usize, count: usize) -> Option<()> {
    let (source, target) = (input.rest(), &mut output[*written..]);
    if let (Some(source), Some(target)) = (source.first_chunk::<STRIDE>(), target.first_chunk_mut()) {
        *target = *source;
        *written += count;
        return input.skip(count);
    }
    let possible = count.min(source.len()).min(target.len());
    target[..possible].copy_from_slice(&source[..possible]);
    *written += possible;
    input.skip(count).filter(|()| possible == count)
}

/// Copies a match. Returns `None` once the output is full, or if the match starts before the output does.
#[inline(always)]
fn copy_match(output: &mut [u8], written: &mut usize, distance: usize, length: usize) -> Option<()> {
    let start = *written;
    let source = start.checked_sub(distance)?;
    let room = output.len() - start;
    if length <= distance.min(STRIDE) && room >= STRIDE {
        output.copy_within(source..source + STRIDE, start);
        *written += length;
        return Some(());
    }
    let end = start + length.min(room);
    while *written < end {
        // An overlapping match repeats its first `distance` bytes, so each copy can double.
        let count = (*written - source).min(end - *written);
        output.copy_within(source..source + count, *written);
        *written += count;
    }
    (length < room).then_some(())
}

#[cfg(test)]
mod tests {
    use super::{decompress, decompress_whole};

    fn expand(input: &[u8], size: usize) -> Vec<u8> {
        let mut output = vec![0; size];
        let written = decompress(input, &mut output);
        output[..written].to_vec()
    }

    #[test]
    fn an_overlapping_match_with_a_16_bit_length_repeats_its_source() {
        // Two literals, then distance 2 and length 397 + 3.
        let input = [0, 0, 0, 0x20, b'x', b'y', 0x0F, 0, 0x0F, 255, 141, 1];
        assert_eq!(expand(&input, 402), b"xy".repeat(201));
        assert_eq!(expand(&input, 5), b"xyxyx");
    }

    #[test]
    fn two_long_matches_share_a_length_byte() {
        // Lengths 7 + 1 + 3 and 7 + 2 + 3.
        let input = [0, 0, 0, 0x50, b'a', 7, 0, 0x21, b'b', 7, 0];
        assert_eq!(expand(&input, 25), [vec![b'a'; 12], vec![b'b'; 13]].concat());
    }

    #[test]
    fn a_match_past_the_end_in_mid_stream_is_damage() {
        // One literal, then distance 1 and length 65535 + 3.
        let input = [0, 0, 0, 0x40, b'a', 7, 0, 0xFF, 0xFF, 0xFF, 0xFF];
        assert_eq!(decompress_whole(&input, &mut [0; 100]), 100);
        assert_eq!(decompress_whole(&[&input[..], &[0xFF; 65]].concat(), &mut [0; 100]), 1);
    }

    #[test]
    fn a_damaged_stream_keeps_the_bytes_before_the_damage() {
        assert_eq!(expand(&[0, 0, 0, 0x40, b'a', 0xF8, 0], 9), b"a");
        assert_eq!(expand(&[0, 0, 0, 0, b'a', b'b'], 9), b"ab");
    }
}
