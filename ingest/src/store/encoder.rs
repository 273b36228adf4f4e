//! Encodes the columns of the large tables.
//!
//! parquet-rs encodes value by value, and hashes every row's text even when it is the same in all
//! rows. This works on whole arrays, and leaves page headers and the file's layout to parquet-rs.

use std::time::{Duration, Instant};

use arrow_array::cast::AsArray;
use arrow_array::types::ByteArrayType;
use arrow_array::{Array, ArrayRef, GenericByteArray};
use arrow_buffer::BooleanBufferBuilder;
use arrow_schema::DataType;
use parquet::basic::Encoding;
use parquet::errors::{ParquetError, Result};
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

use super::bit_packing::{Integer, put_deltas, put_indexes, put_run, range_of};
use super::columns::Columns;
use super::dictionary_builder::DictionaryBuilder;
use super::known_values::{CodedTexts, known_integers};
use super::levels::{NestedRows, put_constant_levels, put_flat_levels, put_nested_levels};
use super::pages::{ColumnChunk, Encoded, PageBuffers};

/// One worker's encoder, with the memory that it reuses.
#[derive(Default)]
pub struct Encoder {
    pages: PageBuffers,
    distinct: DictionaryBuilder,
    /// Whether the current column is a list, which always gets a dictionary. Stacks share their root frames, and
    /// zstd finds those repeats among dictionary indexes however large the dictionary is.
    is_in_list: bool,
    narrow: Vec<i32>,
    wide: Vec<i64>,
    /// The time that encoding has taken so far.
    pub busy: Duration,
}

/// Returns the offsets and the items of a column of lists, or the keys or values of one of maps. Returns `None` for a
/// flat column.
fn nested_items<'a>(column: &ColumnDescPtr, array: &'a dyn Array) -> Option<(&'a [i32], ArrayRef)> {
    let (offsets, items) = match (array.as_list_opt::<i32>(), array.as_map_opt()) {
        (Some(lists), _) => (lists.value_offsets(), lists.values()),
        (_, Some(maps)) => (maps.value_offsets(), if column.name() == "key" { maps.keys() } else { maps.values() }),
        _ => return None,
    };
    Some((offsets, items.slice(offsets[0] as usize, (offsets[array.len()] - offsets[0]) as usize)))
}

impl Encoder {
    /// Encodes one column of a row group, which consists of `parts`. There must be at least one row.
    pub fn column_chunk(&mut self, column: &ColumnDescPtr, trace_id: &str, parts: &[Columns]) -> Result<ColumnChunk> {
        let start = Instant::now();
        let rows = parts.iter().map(|part| part.rows).sum();
        let (encoded, level_count) = match column.path().parts()[0].as_str() {
            "trace_id" => {
                put_constant_levels(true, rows, &mut self.pages.data);
                self.distinct.entries = vec![0];
                (self.text_dictionary(&CodedTexts::Merged(vec![trace_id]), rows, 0), rows)
            }
            name => {
                let arrays = parts.iter().map(|part| Ok(part.get(name)?.as_ref()));
                self.levels_and_values(column, &arrays.collect::<Result<Vec<_>>>()?)?
            }
        };
        let chunk = self.pages.finish(column.clone(), encoded, rows, level_count);
        self.busy += start.elapsed();
        chunk
    }

    /// Also returns the number of levels.
    fn levels_and_values(&mut self, column: &ColumnDescPtr, parts: &[&dyn Array]) -> Result<(Encoded, usize)> {
        self.is_in_list = matches!(parts[0].data_type(), DataType::List(_));
        let Some(nested) = parts.iter().map(|part| nested_items(column, *part)).collect::<Option<Vec<_>>>() else {
            put_flat_levels(parts, &mut self.pages.data);
            return Ok((self.values(parts)?, parts.iter().map(|part| part.len()).sum()));
        };
        let rows = parts.iter().zip(&nested);
        let rows: Vec<_> = rows
            .map(|(part, (offsets, items))| NestedRows { offsets, row_nulls: part.nulls(), item_nulls: items.nulls() })
            .collect();
        let level_count = put_nested_levels(&rows, column.max_def_level() as u8, &mut self.pages.data)?;
        let items: Vec<&dyn Array> = nested.iter().map(|(_, items)| items.as_ref()).collect();
        let encoded = self.values(&items)?;
        // Omit the statistics if there are empty or NULL lists or maps. They would have to be counted as NULLs, and
        // no reader uses the statistics of such columns.
        let has_only_items = level_count == items.iter().map(|items| items.len()).sum::<usize>();
        Ok((Encoded { statistics: encoded.statistics.filter(|_| has_only_items), ..encoded }, level_count))
    }

    fn values(&mut self, parts: &[&dyn Array]) -> Result<Encoded> {
        let null_count = parts.iter().map(|part| part.null_count() as u64).sum();
        let (mut narrow, mut wide) = (std::mem::take(&mut self.narrow), std::mem::take(&mut self.wide));
        let encoded = match parts[0].data_type() {
            DataType::Boolean => self.flags(parts),
            DataType::Int32 => {
                known_integers(parts, &mut narrow);
                self.integers(&narrow, |range| {
                    let (min, max) = range.map(|(min, max)| (min as i32, max as i32)).unzip();
                    Some(Statistics::int32(min, max, None, Some(null_count), false))
                })
            }
            data_type @ (DataType::Int64 | DataType::Timestamp(..) | DataType::UInt64) => {
                known_integers(parts, &mut wide);
                self.integers(&wide, |range| {
                    let (min, max) = range.unzip();
                    data_type.ne(&DataType::UInt64).then(|| Statistics::int64(min, max, None, Some(null_count), false))
                })
            }
            DataType::Dictionary(..) => {
                let texts = CodedTexts::of(parts, &mut narrow);
                self.find_distinct(&narrow, range_of(&narrow), true);
                self.text_dictionary(&texts, narrow.len(), null_count)
            }
            DataType::Utf8 => self.byte_arrays(parts.iter().map(|part| part.as_string::<i32>()), &mut narrow)?,
            DataType::Binary => self.byte_arrays(parts.iter().map(|part| part.as_binary::<i32>()), &mut narrow)?,
            other => return Err(ParquetError::NYI(format!("{other} in a large table"))),
        };
        (self.narrow, self.wide) = (narrow, wide);
        Ok(encoded)
    }

    /// Writes all lengths and then all bytes. That needs no copy for each value, and leaves zstd less to read.
    fn byte_arrays<'a, T: ByteArrayType<Offset = i32>>(
        &mut self,
        parts: impl Iterator<Item = &'a GenericByteArray<T>> + Clone,
        lengths: &mut Vec<i32>,
    ) -> Result<Encoded> {
        lengths.clear();
        for part in parts.clone() {
            let all = part.offsets().lengths().map(|length| length as i32);
            match part.nulls() {
                Some(nulls) => {
                    lengths.extend(all.zip(nulls).filter_map(|(length, is_known)| is_known.then_some(length)))
                }
                None => lengths.extend(all),
            }
        }
        if !lengths.is_empty() {
            put_deltas(lengths, &mut self.pages.data);
        }
        let start = self.pages.data.len();
        for part in parts {
            let offsets = part.value_offsets();
            self.pages.data.extend_from_slice(&part.value_data()[offsets[0] as usize..offsets[part.len()] as usize]);
        }
        if self.pages.data.len() - start != lengths.iter().map(|&length| length as usize).sum::<usize>() {
            return Err(ParquetError::General("a NULL value has bytes".to_owned()));
        }
        let encoding = if lengths.is_empty() { Encoding::PLAIN } else { Encoding::DELTA_LENGTH_BYTE_ARRAY };
        Ok(Encoded { encoding, dictionary_entries: 0, statistics: None })
    }

    fn flags(&mut self, parts: &[&dyn Array]) -> Encoded {
        let mut known = BooleanBufferBuilder::new(0);
        for array in parts.iter().map(|part| part.as_boolean()) {
            match array.nulls().filter(|nulls| nulls.null_count() > 0) {
                Some(nulls) => nulls.valid_indices().for_each(|row| known.append(array.value(row))),
                None => known.append_buffer(array.values()),
            }
        }
        self.pages.data.extend_from_slice(known.as_slice());
        Encoded { encoding: Encoding::PLAIN, dictionary_entries: 0, statistics: None }
    }

    fn integers<T: Integer>(
        &mut self,
        values: &[T],
        statistics: impl FnOnce(Option<(i64, i64)>) -> Option<Statistics>,
    ) -> Encoded {
        let range = range_of(values);
        let encoding = if values.is_empty() {
            Encoding::PLAIN
        } else if self.find_distinct(values, range, self.is_in_list).is_some() {
            for entry in &self.distinct.entries {
                self.pages.dictionary.extend_from_slice(&entry.to_le_bytes()[..size_of::<T>()]);
            }
            self.put_indexes(values.len());
            Encoding::RLE_DICTIONARY
        } else {
            self.pages.is_incompressible = !put_deltas(values, &mut self.pages.data);
            Encoding::DELTA_BINARY_PACKED
        };
        Encoded { encoding, dictionary_entries: self.distinct.entries.len(), statistics: statistics(range) }
    }

    fn find_distinct<T: Integer>(&mut self, values: &[T], range: Option<(i64, i64)>, force: bool) -> Option<()> {
        match range {
            Some((min, max)) if min < max => return self.distinct.build(values, (min, max), force),
            constant => self.distinct.entries = constant.map(|(only, _)| only).into_iter().collect(),
        }
        Some(())
    }

    /// Writes a dictionary-encoded text column. `self.distinct` must already hold the column's indexes into
    /// `texts`.
    fn text_dictionary(&mut self, texts: &CodedTexts, count: usize, null_count: u64) -> Encoded {
        let used = self.distinct.entries.iter().map(|&code| texts.get(code as usize));
        for text in used.clone() {
            self.pages.dictionary.extend((text.len() as u32).to_le_bytes());
            self.pages.dictionary.extend_from_slice(text.as_bytes());
        }
        let (min, max) = (used.clone().min().map(Into::into), used.max().map(Into::into));
        let statistics = Some(Statistics::byte_array(min, max, None, Some(null_count), false));
        if count == 0 {
            return Encoded { encoding: Encoding::PLAIN, dictionary_entries: 0, statistics };
        }
        self.put_indexes(count);
        Encoded { encoding: Encoding::RLE_DICTIONARY, dictionary_entries: self.distinct.entries.len(), statistics }
    }

    fn put_indexes(&mut self, count: usize) {
        match self.distinct.entries.len() {
            1 => {
                self.pages.data.push(1);
                put_run(0, count, &mut self.pages.data);
            }
            distinct => put_indexes(&mut self.distinct.indexes, distinct, &mut self.pages.data),
        }
    }
}
