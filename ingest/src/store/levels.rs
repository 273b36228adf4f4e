//! The repetition and definition levels with which a page starts. They say which values are NULL, and where lists end.

use arrow_array::Array;
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer};
use parquet::errors::{ParquetError, Result};

use super::bit_packing::{put_packed_header, put_run};

/// Writes the definition levels of a flat column whose rows all have a value, or are all NULL.
pub fn put_constant_levels(have_values: bool, rows: usize, out: &mut Vec<u8>) {
    put_with_length(out, |out| put_run(have_values.into(), rows, out));
}

/// Writes the definition levels of a flat column, which are Arrow's validity bits.
pub fn put_flat_levels(parts: &[&dyn Array], out: &mut Vec<u8>) {
    let rows = parts.iter().map(|part| part.len()).sum();
    // A row of a dictionary array is also NULL if its entry is.
    let nulls: Vec<_> = parts.iter().map(|part| part.logical_nulls()).collect();
    let null_count: usize = nulls.iter().flatten().map(NullBuffer::null_count).sum();
    if null_count == 0 || null_count == rows {
        return put_constant_levels(null_count == 0, rows, out);
    }
    let mut validity = BooleanBufferBuilder::new(rows);
    for (part, nulls) in parts.iter().zip(nulls) {
        match nulls {
            Some(nulls) => validity.append_buffer(nulls.inner()),
            None => validity.append_n(part.len(), true),
        }
    }
    put_with_length(out, |out| put_bits(&validity.finish(), out));
}

/// Some rows of lists or maps.
pub struct NestedRows<'a> {
    pub offsets: &'a [i32],
    pub row_nulls: Option<&'a NullBuffer>,
    /// The first item is that at the first offset.
    pub item_nulls: Option<&'a NullBuffer>,
}

/// Writes the levels of a column of lists or maps, and returns their number.
///
/// A NULL row has the definition level 0, an empty row 1, a NULL item `defined - 1`, and any other item `defined`.
pub fn put_nested_levels(parts: &[NestedRows], defined: u8, out: &mut Vec<u8>) -> Result<usize> {
    let mut runs: Vec<(u8, usize)> = Vec::new();
    let mut add_run = |level, count| match runs.last_mut() {
        Some(run) if run.0 == level => run.1 += count,
        _ => runs.push((level, count)),
    };
    let max_count: usize =
        parts.iter().map(|part| part.offsets.len() + part.offsets[part.offsets.len() - 1] as usize).sum();
    // Every level but a row's first continues a row.
    let mut continues_row = BooleanBufferBuilder::new(max_count);
    continues_row.append_n(max_count, true);
    let mut count = 0;
    for &NestedRows { offsets, row_nulls, item_nulls } in parts {
        for (row, ends) in offsets.windows(2).enumerate() {
            let items = (ends[0] - offsets[0]) as usize..(ends[1] - offsets[0]) as usize;
            continues_row.set_bit(count, false);
            count += items.len().max(1);
            match (row_nulls.is_none_or(|nulls| nulls.is_valid(row)), item_nulls) {
                (is_valid, _) if items.is_empty() => add_run(is_valid.into(), 1),
                (false, _) => return Err(ParquetError::General("a NULL list or map has items".to_owned())),
                (true, None) => add_run(defined, items.len()),
                (true, Some(nulls)) => items.for_each(|item| add_run(defined - u8::from(nulls.is_null(item)), 1)),
            }
        }
    }
    continues_row.truncate(count);
    put_with_length(out, |out| put_bits(&continues_row.finish(), out));
    put_with_length(out, |out| runs.into_iter().for_each(|(level, count)| put_run(level, count, out)));
    Ok(count)
}

fn put_bits(bits: &BooleanBuffer, out: &mut Vec<u8>) {
    put_packed_header(bits.len(), out);
    out.extend_from_slice(&bits.sliced()[..bits.len().div_ceil(8)]);
}

/// Writes the levels that `put` produces, preceded by their length in bytes.
fn put_with_length(out: &mut Vec<u8>, put: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend([0; 4]);
    put(out);
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
}
