//! Joins the values that are not NULL in the parts of a column.

use arrow_array::Array;
use arrow_buffer::{NullBuffer, ScalarBuffer};

use super::bit_packing::Integer;

pub fn extend_with_known<T: Integer>(known: &mut Vec<T>, values: &[T], nulls: Option<&NullBuffer>) {
    let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else { return known.extend_from_slice(values) };
    for (values, mut word) in values.chunks(64).zip(nulls.inner().bit_chunks().iter_padded()) {
        if word == u64::MAX {
            known.extend_from_slice(values);
            continue;
        }
        known.extend((0..word.count_ones()).map(|_| {
            let value = values[word.trailing_zeros() as usize];
            word &= word - 1;
            value
        }));
    }
}

/// Fills `known` from arrays of any integer or time type that is as wide as `T`.
pub fn known_integers<T: Integer>(parts: &[&dyn Array], known: &mut Vec<T>) {
    known.clear();
    for part in parts {
        let data = part.to_data();
        extend_with_known(
            known,
            &ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len()),
            part.nulls(),
        );
    }
}
