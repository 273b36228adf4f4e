//! Encodes the columns of the large tables.
//!
//! parquet-rs encodes value by value, and hashes every row's text even when it is the same in all
//! rows. This works on whole arrays, and leaves page headers and the file's layout to parquet-rs.

use std::time::{Duration, Instant};

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type, TimestampMicrosecondType, UInt64Type};
use arrow_array::{Array, BooleanArray, StringArray};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer, ScalarBuffer};
use arrow_schema::DataType;
use parquet::basic::Encoding;
use parquet::errors::{ParquetError, Result};
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

use super::bit_packing::{Integer, put_deltas, put_indexes, put_packed_header, put_run};
use super::columns::Columns;
use super::dictionary_builder::DictionaryBuilder;
use super::pages::{ColumnChunk, Encoded, PageBuffers};
use super::table_writer::TableWriter;
use super::type_check::check_type;

/// One worker's encoder, with the memory that it reuses.
#[derive(Default)]
pub struct Encoder {
    pages: PageBuffers,
    distinct: DictionaryBuilder,
    /// Whether the current column is a list, which always gets a dictionary. Stacks share their root frames, and
    /// zstd finds those repeats among dictionary indexes however large the dictionary is.
    is_in_list: bool,
    /// The time that encoding has taken so far.
    pub busy: Duration,
}

impl Encoder {
    /// Encodes one row group. Returns its column chunks in the table's order, or an empty list if there are no
    /// rows.
    pub fn row_group(&mut self, table: &TableWriter, columns: Columns) -> Result<Vec<ColumnChunk>> {
        let start = Instant::now();
        // An empty chunk is checked too, so that any test of a table finds a forgotten or mistyped column.
        for field in table.schema().fields().iter().skip(1) {
            check_type(field, columns.get(field.name())?, columns.rows)?;
        }
        if columns.rows == 0 {
            return Ok(Vec::new());
        }
        let encode = |column: &ColumnDescPtr| match column.path().parts()[0].as_str() {
            "trace_id" => self.constant_text(column.clone(), table.trace_id(), columns.rows),
            name => self.column(column.clone(), columns.get(name)?),
        };
        let group = table.columns().iter().map(encode).collect();
        self.busy += start.elapsed();
        group
    }

    fn constant_text(&mut self, column: ColumnDescPtr, text: &str, rows: usize) -> Result<ColumnChunk> {
        self.begin(None, rows);
        self.distinct.entries = vec![0];
        let encoded = self.text_dictionary(&StringArray::from(vec![text]), rows, 0);
        self.pages.finish(column, encoded, rows, rows)
    }

    fn column(&mut self, column: ColumnDescPtr, array: &dyn Array) -> Result<ColumnChunk> {
        self.is_in_list = matches!(array.data_type(), DataType::List(_));
        let nested = match (array.as_list_opt::<i32>(), array.as_map_opt()) {
            (Some(lists), _) => Some((lists.value_offsets(), lists.values())),
            (_, Some(maps)) => {
                Some((maps.value_offsets(), if column.name() == "key" { maps.keys() } else { maps.values() }))
            }
            _ => None,
        };
        let items;
        let (values, level_count) = match nested {
            Some((offsets, all_items)) => {
                items = all_items.slice(offsets[0] as usize, (offsets[array.len()] - offsets[0]) as usize);
                (
                    items.as_ref(),
                    self.begin_nested(offsets, array.nulls(), items.nulls(), column.max_def_level() as u8)?,
                )
            }
            None => {
                self.begin(array.nulls(), array.len());
                (array, array.len())
            }
        };
        let nulls = values.nulls();
        let null_count = Some(values.null_count() as u64);
        let encoded = match values.data_type() {
            DataType::Boolean => self.flags(values.as_boolean()),
            DataType::Int32 => {
                self.integers(&without_nulls(values.as_primitive::<Int32Type>().values(), nulls), |range| {
                    let (min, max) = range.map(|(min, max)| (min as i32, max as i32)).unzip();
                    Some(Statistics::int32(min, max, None, null_count, false))
                })
            }
            DataType::Int64 | DataType::Timestamp(..) => {
                let numbers = match values.as_primitive_opt::<Int64Type>() {
                    Some(numbers) => numbers.values(),
                    None => values.as_primitive::<TimestampMicrosecondType>().values(),
                };
                self.integers(&without_nulls(numbers, nulls), |range| {
                    let (min, max) = range.unzip();
                    Some(Statistics::int64(min, max, None, null_count, false))
                })
            }
            DataType::UInt64 => {
                let signed = ScalarBuffer::<i64>::from(values.as_primitive::<UInt64Type>().values().inner().clone());
                self.integers(&without_nulls(&signed, nulls), |_| None)
            }
            DataType::Dictionary(..) => {
                let coded = values.as_dictionary::<Int32Type>();
                let codes = without_nulls(coded.keys().values(), nulls);
                self.find_distinct(&codes, range_of(&codes), true);
                self.text_dictionary(coded.values().as_string(), codes.len(), values.null_count())
            }
            DataType::Utf8 => self.plain(values.as_string::<i32>().iter().flatten().map(str::as_bytes)),
            DataType::Binary => self.plain(values.as_binary::<i32>().iter().flatten()),
            other => return Err(ParquetError::NYI(format!("{other} in a large table"))),
        };
        // Omit the statistics if there are empty or NULL lists or maps. They would have to be counted as NULLs, and
        // no reader uses the statistics of such columns.
        let encoded = Encoded { statistics: encoded.statistics.filter(|_| level_count == values.len()), ..encoded };
        self.pages.finish(column, encoded, array.len(), level_count)
    }

    /// Starts a page with its definition levels, which for a flat column are Arrow's validity bits.
    fn begin(&mut self, nulls: Option<&NullBuffer>, rows: usize) {
        put_levels(&mut self.pages.data, |out| match nulls.filter(|nulls| nulls.null_count() > 0) {
            None => put_run(1, rows, out),
            Some(nulls) if nulls.null_count() == rows => put_run(0, rows, out),
            Some(nulls) => put_bits(nulls.inner(), out),
        });
    }

    /// Starts a page of lists or maps with its repetition and definition levels, and returns their number.
    ///
    /// A NULL row has the definition level 0, an empty row 1, a NULL item `defined - 1`, and any other item `defined`.
    fn begin_nested(
        &mut self,
        offsets: &[i32],
        row_nulls: Option<&NullBuffer>,
        item_nulls: Option<&NullBuffer>,
        defined: u8,
    ) -> Result<usize> {
        let mut continues_row = BooleanBufferBuilder::new(offsets.len() + offsets[offsets.len() - 1] as usize);
        let mut runs: Vec<(u8, usize)> = Vec::new();
        let mut add_run = |level, count| match runs.last_mut() {
            Some(run) if run.0 == level => run.1 += count,
            _ => runs.push((level, count)),
        };
        for (row, ends) in offsets.windows(2).enumerate() {
            let items = (ends[0] - offsets[0]) as usize..(ends[1] - offsets[0]) as usize;
            continues_row.append(false);
            continues_row.append_n(items.len().saturating_sub(1), true);
            match (row_nulls.is_none_or(|nulls| nulls.is_valid(row)), item_nulls) {
                (is_valid, _) if items.is_empty() => add_run(is_valid.into(), 1),
                (false, _) => return Err(ParquetError::General("a NULL list or map has items".to_owned())),
                (true, None) => add_run(defined, items.len()),
                (true, Some(nulls)) => items.for_each(|item| add_run(defined - u8::from(nulls.is_null(item)), 1)),
            }
        }
        let continues_row = continues_row.finish();
        put_levels(&mut self.pages.data, |out| put_bits(&continues_row, out));
        put_levels(&mut self.pages.data, |out| runs.into_iter().for_each(|(level, count)| put_run(level, count, out)));
        Ok(continues_row.len())
    }

    fn plain<'a>(&mut self, values: impl Iterator<Item = &'a [u8]>) -> Encoded {
        for bytes in values {
            self.pages.data.extend((bytes.len() as u32).to_le_bytes());
            self.pages.data.extend_from_slice(bytes);
        }
        Encoded { encoding: Encoding::PLAIN, dictionary_entries: 0, statistics: None }
    }

    fn flags(&mut self, array: &BooleanArray) -> Encoded {
        let known = match array.nulls().filter(|nulls| nulls.null_count() > 0) {
            Some(nulls) => nulls.valid_indices().map(|row| array.value(row)).collect(),
            None => array.values().clone(),
        };
        self.pages.data.extend_from_slice(&known.sliced()[..known.len().div_ceil(8)]);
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
    fn text_dictionary(&mut self, texts: &StringArray, count: usize, null_count: usize) -> Encoded {
        let used = self.distinct.entries.iter().map(|&code| texts.value(code as usize));
        for text in used.clone() {
            self.pages.dictionary.extend((text.len() as u32).to_le_bytes());
            self.pages.dictionary.extend_from_slice(text.as_bytes());
        }
        let (min, max) = (used.clone().min().map(Into::into), used.max().map(Into::into));
        let statistics = Some(Statistics::byte_array(min, max, None, Some(null_count as u64), false));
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

fn range_of<T: Integer>(values: &[T]) -> Option<(i64, i64)> {
    let first = *values.first()?;
    let (min, max) = values.iter().fold((first, first), |(min, max), &value| (min.min(value), max.max(value)));
    Some((min.into(), max.into()))
}

fn without_nulls<T: Integer>(values: &ScalarBuffer<T>, nulls: Option<&NullBuffer>) -> ScalarBuffer<T> {
    let Some(nulls) = nulls else { return values.clone() };
    let mut known = Vec::with_capacity(values.len() - nulls.null_count());
    for (values, mut word) in values.chunks(64).zip(nulls.inner().bit_chunks().iter_padded()) {
        known.extend((0..word.count_ones()).map(|_| {
            let value = values[word.trailing_zeros() as usize];
            word &= word - 1;
            value
        }));
    }
    known.into()
}

fn put_bits(bits: &BooleanBuffer, out: &mut Vec<u8>) {
    put_packed_header(bits.len(), out);
    out.extend_from_slice(&bits.sliced()[..bits.len().div_ceil(8)]);
}

/// Writes the levels that `put` produces, preceded by their length in bytes.
fn put_levels(out: &mut Vec<u8>, put: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend([0; 4]);
    put(out);
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
}
