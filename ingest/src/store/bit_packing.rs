//! Parquet's integer encodings: the RLE and bit-packed hybrid, and DELTA_BINARY_PACKED.

use arrow_array::ArrowNativeTypeOp;
use fearless_simd::{Level, dispatch};

const DELTA_BLOCK: usize = 128;
const DELTA_MINIBLOCK: usize = 32;
const PROBED_DELTAS: usize = 512;

pub trait Integer: ArrowNativeTypeOp + Ord + Into<i64> {}
impl Integer for i32 {}
impl Integer for i64 {}

/// Returns the least and the greatest value, or `None` if there are none.
pub fn range_of<T: Integer>(values: &[T]) -> Option<(i64, i64)> {
    let first = *values.first()?;
    let (min, max) = dispatch!(Level::new(), _simd => {
        let (mut min, mut max) = (first, first);
        for &value in values {
            (min, max) = (min.min(value), max.max(value));
        }
        (min, max)
    });
    Some((min.into(), max.into()))
}

fn put_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn put_zigzag(value: i64, out: &mut Vec<u8>) {
    put_varint((value << 1 ^ value >> 63) as u64, out);
}

/// Writes an RLE run of `count` copies of a value of at most 8 bits.
pub fn put_run(value: u8, count: usize, out: &mut Vec<u8>) {
    put_varint((count as u64) << 1, out);
    out.push(value);
}

/// Writes the header for `count` bit-packed values, which the caller must pad to a multiple of 8.
pub fn put_packed_header(count: usize, out: &mut Vec<u8>) {
    put_varint((count.div_ceil(8) as u64) << 1 | 1, out);
}

/// Writes dictionary indexes, which are all below `distinct`, preceded by their bit width.
///
/// The width is rounded up to a power of two, so that values stay aligned within bytes. zstd can then find runs and
/// repeats, and compresses them better than run-length encoding would.
pub fn put_indexes(indexes: &mut Vec<u32>, distinct: usize, out: &mut Vec<u8>) {
    let width = (usize::BITS - distinct.saturating_sub(1).leading_zeros()).next_power_of_two();
    out.push(width as u8);
    put_packed_header(indexes.len(), out);
    indexes.resize(indexes.len().next_multiple_of(8), 0);
    match width {
        1 => put_narrow::<8>(indexes, out),
        2 => put_narrow::<4>(indexes, out),
        4 => put_narrow::<2>(indexes, out),
        8 => put_narrow::<1>(indexes, out),
        16 => out.extend(indexes.iter().flat_map(|&index| (index as u16).to_le_bytes())),
        _ => out.extend(indexes.iter().flat_map(|index| index.to_le_bytes())),
    }
}

fn put_narrow<const PER_BYTE: usize>(indexes: &[u32], out: &mut Vec<u8>) {
    let (groups, _) = indexes.as_chunks::<PER_BYTE>();
    out.extend(
        groups.iter().map(|group| (0..PER_BYTE).fold(0, |byte, at| byte | group[at] << (at * 8 / PER_BYTE)) as u8),
    );
}

/// Writes `values` as DELTA_BINARY_PACKED, and returns whether the result is worth compressing.
///
/// Timer-driven events repeat their deltas. Such deltas are written as whole bytes with one common base, so that
/// zstd finds the repeats and shrinks them to a third. Other deltas do not compress, and are packed tightly.
pub fn put_deltas<T: Integer>(values: &[T], out: &mut Vec<u8>) -> bool {
    dispatch!(Level::new(), _simd => put_deltas_inline(values, out))
}

/// This is inlined, so that it is compiled once for each set of vector instructions.
#[inline(always)]
fn put_deltas_inline<T: Integer>(values: &[T], out: &mut Vec<u8>) -> bool {
    for number in [DELTA_BLOCK, DELTA_BLOCK / DELTA_MINIBLOCK, values.len()] {
        put_varint(number as u64, out);
    }
    put_zigzag(values.first().map_or(0, |&first| first.into()), out);
    let later = values.get(1..).unwrap_or_default();
    let all_deltas = later.iter().zip(values).map(|(value, previous)| value.sub_wrapping(*previous).into());
    let mut probe: Vec<i64> =
        all_deltas.clone().skip(later.len().saturating_sub(PROBED_DELTAS) / 2).take(PROBED_DELTAS).collect();
    probe.sort_unstable();
    let repeats = probe.chunk_by(|a, b| a == b).count() < probe.len() / 2;
    let base = if repeats { all_deltas.min() } else { None };

    for (block, previous) in later.chunks(DELTA_BLOCK).zip(values.chunks(DELTA_BLOCK)) {
        let mut deltas = [0; DELTA_BLOCK];
        for ((delta, value), previous) in deltas.iter_mut().zip(block).zip(previous) {
            *delta = value.sub_wrapping(*previous).into();
        }
        let least = base.or_else(|| deltas[..block.len()].iter().copied().min()).unwrap_or_default();
        deltas[block.len()..].fill(least);
        let deltas = deltas.map(|delta| delta.wrapping_sub(least) as u64);
        let (miniblocks, _) = deltas.as_chunks::<DELTA_MINIBLOCK>();
        let widths: [usize; DELTA_BLOCK / DELTA_MINIBLOCK] = std::array::from_fn(|at| {
            let bits = (u64::BITS - miniblocks[at].iter().fold(0, |all, delta| all | delta).leading_zeros()) as usize;
            if repeats { bits.next_multiple_of(8) } else { bits }
        });
        put_zigzag(least, out);
        out.extend(widths.map(|width| width as u8));
        for (miniblock, width) in miniblocks.iter().zip(widths) {
            if repeats { put_whole_bytes(miniblock, width / 8, out) } else { put_miniblock(miniblock, width, out) }
        }
    }
    repeats
}

#[inline(always)]
fn put_whole_bytes(values: &[u64; DELTA_MINIBLOCK], size: usize, out: &mut Vec<u8>) {
    match size {
        1 => return out.extend_from_slice(&values.map(|value| value as u8)),
        2 => return out.extend_from_slice(values.map(|value| (value as u16).to_le_bytes()).as_flattened()),
        _ => {}
    }
    let mut bytes = [0; 8 * DELTA_MINIBLOCK];
    let size = size.min(8);
    for (index, value) in values.iter().enumerate() {
        bytes[index * size..][..8].copy_from_slice(&value.to_le_bytes());
    }
    out.extend_from_slice(&bytes[..size * DELTA_MINIBLOCK]);
}

#[inline(always)]
fn put_miniblock(values: &[u64; DELTA_MINIBLOCK], width: usize, out: &mut Vec<u8>) {
    let mut words = [0_u64; DELTA_MINIBLOCK + 1];
    let mut word = 0;
    for (index, &value) in values.iter().enumerate() {
        let at = index * width / 64 % DELTA_MINIBLOCK;
        let shift = index * width % 64;
        word |= value << shift;
        words[at] = word;
        if shift + width >= 64 {
            word = value >> 1 >> (63 - shift);
            words[at + 1] = word;
        }
    }
    let bytes = words.map(u64::to_le_bytes);
    out.extend_from_slice(&bytes.as_flattened()[..width * DELTA_MINIBLOCK / 8]);
}
