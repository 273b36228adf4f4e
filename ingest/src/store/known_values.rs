//! Joins the values that are not NULL in the parts of a column.

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use foldhash::HashMap;

use super::bit_packing::Integer;

fn extend_with_known<T: Integer>(known: &mut Vec<T>, values: &[T], nulls: Option<&NullBuffer>) {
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

/// The texts that the codes of a dictionary column index.
pub enum CodedTexts<'a> {
    /// All parts have this dictionary.
    Shared(&'a ArrayRef),
    Merged(Vec<&'a str>),
}

impl<'a> CodedTexts<'a> {
    /// Fills `codes` from dictionary arrays.
    pub fn of(parts: &[&'a dyn Array], codes: &mut Vec<i32>) -> Self {
        let parts: Vec<_> = parts.iter().map(|part| part.as_dictionary::<Int32Type>()).collect();
        let is_shared = parts.iter().all(|part| part.values().to_data().ptr_eq(&parts[0].values().to_data()));
        let mut merged = Vec::new();
        let mut merged_codes: HashMap<&str, i32> = HashMap::default();
        codes.clear();
        for part in &parts {
            let first = codes.len();
            extend_with_known(codes, part.keys().values(), part.nulls());
            if !is_shared {
                let texts = part.values().as_string::<i32>();
                let merge = |code| {
                    *merged_codes.entry(texts.value(code)).or_insert_with_key(|text| {
                        merged.push(*text);
                        merged.len() as i32 - 1
                    })
                };
                let new_codes: Vec<i32> = (0..texts.len()).map(merge).collect();
                codes[first..].iter_mut().for_each(|code| *code = new_codes[*code as usize]);
            }
        }
        if is_shared { Self::Shared(parts[0].values()) } else { Self::Merged(merged) }
    }

    pub fn get(&self, code: usize) -> &'a str {
        match self {
            Self::Shared(texts) => texts.as_string::<i32>().value(code),
            Self::Merged(texts) => texts[code],
        }
    }
}
