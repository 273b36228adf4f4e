//! Encodes the columns of the large tables.
//!
//! parquet-rs encodes value by value, and hashes every row's text even when it is the same in all
//! rows. This works on whole arrays, and leaves page headers and the file's layout to parquet-rs.

use std::time::{Duration, Instant};

use arrow_array::cast::AsArray;
use arrow_array::types::{ByteArrayType, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, GenericByteArray};
use arrow_buffer::BooleanBufferBuilder;
use arrow_schema::DataType;
use parquet::basic::Encoding;
use parquet::errors::{ParquetError, Result};
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

use super::bit_packing::{Integer, put_deltas, put_indexes, put_run, range_of};
use super::coded_column::{CodedColumns, DistinctValues};
use super::columns::Columns;
use super::dictionary_builder::DictionaryBuilder;
use super::known_values::known_integers;
use super::levels::{NestedRows, put_constant_levels, put_flat_levels, put_nested_levels};
use super::pages::{ColumnChunk, Encoded, PageBuffers};

/// One worker's encoder, with the memory that it reuses.
#[derive(Default)]
pub struct Encoder {
    pages: PageBuffers,
    distinct: DictionaryBuilder,
    coded: CodedColumns,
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

fn integer_statistics<T: Integer>(range: Option<(i64, i64)>, null_count: u64) -> Statistics {
    let (min, max) = range.unzip();
    match size_of::<T>() {
        4 => Statistics::int32(min.map(|min| min as i32), max.map(|max| max as i32), None, Some(null_count), false),
        _ => Statistics::int64(min, max, None, Some(null_count), false),
    }
}

impl Encoder {
    pub fn row_group(
        &mut self,
        columns: &[ColumnDescPtr],
        trace_id: &str,
        parts: &[Columns],
    ) -> Result<Vec<ColumnChunk>> {
        let chunks = columns.iter().map(|column| self.column_chunk(column, trace_id, parts)).collect();
        self.coded.forget_keys();
        chunks
    }

    /// Encodes one column of a row group, which consists of `parts`. There must be at least one row.
    pub fn column_chunk(&mut self, column: &ColumnDescPtr, trace_id: &str, parts: &[Columns]) -> Result<ColumnChunk> {
        let start = Instant::now();
        let rows = parts.iter().map(|part| part.rows).sum();
        let (encoded, level_count) = match column.path().parts()[0].as_str() {
            "trace_id" => {
                put_constant_levels(true, rows, &mut self.pages.data);
                (self.text_dictionary(DistinctValues { values: vec![trace_id], count: rows }, 0), rows)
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
                self.integers(&narrow, |range| Some(integer_statistics::<i32>(range, null_count)))
            }
            data_type @ (DataType::Int64 | DataType::Timestamp(..) | DataType::UInt64) => {
                known_integers(parts, &mut wide);
                self.integers(&wide, |range| {
                    data_type.ne(&DataType::UInt64).then(|| integer_statistics::<i64>(range, null_count))
                })
            }
            DataType::Dictionary(_, values) => self.dictionary(parts, values)?,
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
        } else if self.find_distinct(values, range).is_some() {
            for entry in &self.distinct.entries {
                self.pages.dictionary.extend_from_slice(&entry.to_le_bytes()[..size_of::<T>()]);
            }
            self.put_indexes(values.len(), self.distinct.entries.len());
            Encoding::RLE_DICTIONARY
        } else {
            self.pages.is_incompressible = !put_deltas(values, &mut self.pages.data);
            Encoding::DELTA_BINARY_PACKED
        };
        Encoded { encoding, dictionary_entries: self.distinct.entries.len(), statistics: statistics(range) }
    }

    fn find_distinct<T: Integer>(&mut self, values: &[T], range: Option<(i64, i64)>) -> Option<()> {
        match range {
            Some((min, max)) if min < max => return self.distinct.build(values, (min, max), self.is_in_list),
            constant => self.distinct.entries = constant.map(|(only, _)| only).into_iter().collect(),
        }
        Some(())
    }

    fn dictionary(&mut self, parts: &[&dyn Array], value_type: &DataType) -> Result<Encoded> {
        let parts: Vec<_> = parts.iter().map(|part| part.as_dictionary::<Int32Type>()).collect();
        let rows: usize = parts.iter().map(|part| part.len()).sum();
        let indexes = &mut self.distinct.indexes;
        Ok(match value_type {
            DataType::Utf8 => {
                let texts = self.coded.distinct(&parts, |texts, key| texts.as_string::<i32>().value(key), indexes);
                let null_count = rows - texts.count;
                self.text_dictionary(texts, null_count as u64)
            }
            DataType::Int32 => {
                let numbers =
                    self.coded.distinct(&parts, |all, key| all.as_primitive::<Int32Type>().value(key), indexes);
                self.integer_dictionary(numbers, rows)
            }
            DataType::Int64 => {
                let numbers =
                    self.coded.distinct(&parts, |all, key| all.as_primitive::<Int64Type>().value(key), indexes);
                self.integer_dictionary(numbers, rows)
            }
            other => return Err(ParquetError::NYI(format!("a dictionary of {other}"))),
        })
    }

    fn integer_dictionary<T: Integer>(&mut self, distinct: DistinctValues<T>, rows: usize) -> Encoded {
        for &value in &distinct.values {
            self.pages.dictionary.extend_from_slice(&value.into().to_le_bytes()[..size_of::<T>()]);
        }
        let statistics = integer_statistics::<T>(range_of(&distinct.values), (rows - distinct.count) as u64);
        self.indexes_into(&distinct, statistics)
    }

    fn text_dictionary(&mut self, distinct: DistinctValues<&str>, null_count: u64) -> Encoded {
        for text in &distinct.values {
            self.pages.dictionary.extend((text.len() as u32).to_le_bytes());
            self.pages.dictionary.extend_from_slice(text.as_bytes());
        }
        let texts = distinct.values.iter().copied();
        let (min, max) = (texts.clone().min().map(Into::into), texts.max().map(Into::into));
        self.indexes_into(&distinct, Statistics::byte_array(min, max, None, Some(null_count), false))
    }

    /// Writes the data page of a column whose dictionary is written, and whose indexes are in `self.distinct`.
    fn indexes_into<T>(&mut self, distinct: &DistinctValues<T>, statistics: Statistics) -> Encoded {
        let statistics = Some(statistics);
        if distinct.count == 0 {
            return Encoded { encoding: Encoding::PLAIN, dictionary_entries: 0, statistics };
        }
        self.put_indexes(distinct.count, distinct.values.len());
        Encoded { encoding: Encoding::RLE_DICTIONARY, dictionary_entries: distinct.values.len(), statistics }
    }

    fn put_indexes(&mut self, count: usize, distinct: usize) {
        if distinct > 1 {
            return put_indexes(&mut self.distinct.indexes, distinct, &mut self.pages.data);
        }
        self.pages.data.push(1);
        put_run(0, count, &mut self.pages.data);
    }
}
