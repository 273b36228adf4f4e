//! Random arrays go through our encoder, and parquet-rs's reader must give them back.

use std::fs::File;
use std::sync::Arc;

use arrow_array::builder::{Int32Builder, ListBuilder, MapBuilder, StringBuilder};
use arrow_array::types::Int32Type;
use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, DictionaryArray, Int32Array, Int64Array, StringArray,
    TimestampMicrosecondArray, UInt64Array,
};
use arrow_cast::display::array_value_to_string;
use arrow_schema::DataType;
use fastrand::Rng;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::statistics::Statistics;
use xparq_lake::StagedFolder;
use xparq_schema::{CSWITCH, ColumnType, MARKS, TABLES, Table};

use super::{Columns, Encoder, TableWriter};

/// Returns numbers in one of several distributions, which between them exercise each of the encodings.
fn numbers(random: &mut Rng, count: usize) -> Vec<Option<i64>> {
    let null_pct = [0, 0, 3, 50, 100][random.usize(..5)];
    let shape = random.u8(..7);
    let first = random.i64(..) >> random.u8(..64);
    let number = |index: i64| {
        let value = match shape {
            0 => first,
            1 => first.wrapping_add(random.i64(..5).rem_euclid(5)),
            2 => random.i64(0..300).wrapping_mul(0x0123_4567_89AB_CDEF),
            3 => first.wrapping_add(index * 1000 + random.i64(0..2)),
            4 => first.wrapping_add(index * 1000 + random.i64(0..100_000)),
            5 => [i64::MIN, i64::MAX, i32::MIN.into(), i32::MAX.into(), 0, -1][random.usize(..6)],
            _ => random.i64(..),
        };
        (random.u8(..100) >= null_pct).then_some(value)
    };
    (0..count as i64).map(number).collect()
}

fn random_array(random: &mut Rng, column_type: ColumnType, count: usize) -> ArrayRef {
    let values = numbers(random, count).into_iter();
    let text = |number: i64| if number % 7 == 0 { String::new() } else { format!("é{number}") };
    let mut items = |number: i64| numbers(random, number.rem_euclid(4) as usize);
    match column_type {
        ColumnType::Bool => Arc::new(values.map(|value| Some(value? % 2 == 0)).collect::<BooleanArray>()),
        ColumnType::Int32 => Arc::new(values.map(|value| Some(value? as i32)).collect::<Int32Array>()),
        ColumnType::Int64 => Arc::new(values.collect::<Int64Array>()),
        ColumnType::Address => Arc::new(values.map(|value| Some(value? as u64)).collect::<UInt64Array>()),
        ColumnType::Timestamp => {
            Arc::new(values.map(|value| Some(value? >> 12)).collect::<TimestampMicrosecondArray>().with_timezone("UTC"))
        }
        ColumnType::Binary => Arc::new(values.map(|value| value.map(text)).collect::<BinaryArray>()),
        ColumnType::Int32List => {
            let mut lists = ListBuilder::new(Int32Builder::new());
            lists.extend(values.map(|value| Some(items(value?).into_iter().map(|item| Some(item? as i32)))));
            Arc::new(lists.finish())
        }
        ColumnType::TextList => {
            let mut lists = ListBuilder::new(StringBuilder::new());
            lists.extend(values.map(|value| Some(items(value?).into_iter().map(|item| item.map(text)))));
            Arc::new(lists.finish())
        }
        ColumnType::TextMap => {
            let mut maps = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
            for value in values {
                for (key, item) in value.into_iter().flat_map(&mut items).enumerate() {
                    maps.keys().append_value(key.to_string());
                    maps.values().append_option(item.map(text));
                }
                maps.append(value.is_some()).unwrap();
            }
            Arc::new(maps.finish())
        }
        _ => {
            let texts: StringArray = values.map(|value| value.map(text)).collect();
            if random.bool() { Arc::new(texts) } else { Arc::new(texts.iter().collect::<DictionaryArray<Int32Type>>()) }
        }
    }
}

/// Formats each value for comparison. Nested items are formatted separately, because Arrow's display shows NULL and
/// an empty string in a list alike.
fn values_of(array: &dyn Array) -> Vec<String> {
    let value = |row| {
        let nested = arrow_array::cast::AsArray::as_list_opt::<i32>(array).map(|lists| values_of(&lists.value(row)));
        let in_map = arrow_array::cast::AsArray::as_map_opt(array).map(|maps| values_of(maps.value(row).column(1)));
        format!("{} {} {nested:?} {in_map:?}", array.is_null(row), array_value_to_string(array, row).unwrap())
    };
    (0..array.len()).map(value).collect()
}

/// Chunks share the dictionaries of some columns, and build their own for others.
fn with_own_dictionary(array: ArrayRef, is_wanted: bool) -> ArrayRef {
    let coded = array.as_any().downcast_ref::<DictionaryArray<Int32Type>>().filter(|_| is_wanted);
    let Some(texts) = coded.and_then(|coded| coded.downcast_dict::<StringArray>()) else { return array };
    Arc::new(texts.into_iter().collect::<DictionaryArray<Int32Type>>())
}

fn columns_of(table: &Table, arrays: &[ArrayRef]) -> Columns {
    let rows = vec![(); arrays[0].len()];
    let named = table.columns().skip(1).zip(arrays);
    named.fold(Columns::of(&rows), |all, (column, array)| all.array(column.name, array.clone())).finish()
}

#[test]
fn random_columns_of_every_table_read_back_as_they_were_written() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = StagedFolder { path: temporary.path().to_owned(), trace_id: "id".to_owned() };
    let seeds = std::env::var("XPARQ_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    let mut encoder = Encoder::default();
    for (seed, table) in (0..).zip(TABLES.iter().cycle().take(seeds * TABLES.len())) {
        let mut random = Rng::with_seed(seed);
        let count = [1, 8, 65, 129, 2500][random.usize(..5)];
        let skipped = random.usize(..3) * 5;
        let sliced = |column: &xparq_schema::Column| {
            random_array(&mut random, column.column_type, skipped + count).slice(skipped, count)
        };
        let arrays: Vec<ArrayRef> = table.columns().skip(1).map(sliced).collect();
        let writer = TableWriter::create(&folder, table).unwrap();
        // The rows come as three chunks, the last one first.
        let mut cuts = [0, random.usize(..=count), random.usize(..=count), count];
        cuts.sort_unstable();
        for (number, ends) in cuts.windows(2).enumerate().rev() {
            let part = |array: &ArrayRef| with_own_dictionary(array.slice(ends[0], ends[1] - ends[0]), seed % 2 == 0);
            writer
                .append(number, columns_of(table, &arrays.iter().map(part).collect::<Vec<_>>()), &mut encoder)
                .unwrap();
        }
        writer.finish().unwrap();

        let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(folder.file_of(table)).unwrap()).unwrap();
        let group = reader.metadata().row_group(0).clone();
        let batch = reader.with_batch_size(count).build().unwrap().next().unwrap().unwrap();
        for (column, written) in table.columns().skip(1).zip(&arrays) {
            let place = format!("{}.{}, seed {seed}", table.name, column.name);
            assert_eq!(values_of(&batch[column.name]), values_of(written), "{place}");
            // Readers skip row groups by their statistics, so those must be right too.
            let chunk = group.columns().iter().find(|chunk| chunk.column_path().string() == column.name);
            if let Some((numbers, Statistics::Int64(range))) =
                written.as_any().downcast_ref::<Int64Array>().zip(chunk.and_then(|chunk| chunk.statistics()))
            {
                let expected =
                    (numbers.iter().flatten().min(), numbers.iter().flatten().max(), Some(numbers.null_count() as u64));
                assert_eq!(
                    (range.min_opt().copied(), range.max_opt().copied(), range.null_count_opt()),
                    expected,
                    "{place}"
                );
            }
        }
    }
}

#[test]
fn columns_that_share_their_keys_read_back_as_the_values_that_they_look_up() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = StagedFolder { path: temporary.path().to_owned(), trace_id: "id".to_owned() };
    let is_looked_up = |column_type| matches!(column_type, ColumnType::Int32 | ColumnType::Int64 | ColumnType::Text);
    for seed in 0..20 {
        let mut random = Rng::with_seed(seed);
        let entries = [1, 3, 400][random.usize(..3)];
        let shared_seed = random.u64(..);
        let writer = TableWriter::create(&folder, &CSWITCH).unwrap();
        let mut expected: Vec<Vec<String>> = Vec::new();
        let columns = || CSWITCH.columns().skip(1).filter(|column| is_looked_up(column.column_type));
        let table = |random: &mut Rng| {
            let plain = |column: &xparq_schema::Column| {
                let array = random_array(random, column.column_type, entries);
                let coded = arrow_array::cast::AsArray::as_any_dictionary_opt(&array);
                (column.name, coded.map_or(array.clone(), |_| arrow_cast::cast(&array, &DataType::Utf8).unwrap()))
            };
            columns().map(plain).collect::<Vec<_>>()
        };
        let shared = table(&mut Rng::with_seed(shared_seed));
        for number in 0..3 {
            let arrays = if seed % 2 == 0 { shared.clone() } else { table(&mut random) };
            let keys: Vec<Option<i32>> =
                (0..300).map(|_| Some(random.i32(-1..entries as i32)).filter(|&key| key >= 0)).collect();
            expected.resize(arrays.len(), Vec::new());
            for (expected, (_, array)) in expected.iter_mut().zip(&arrays) {
                let null = values_of(&arrow_array::new_null_array(array.data_type(), 1));
                let values = values_of(array);
                expected.extend(keys.iter().map(|key| key.map_or(&null[0], |key| &values[key as usize]).clone()));
            }
            let rows = vec![(); entries];
            let looked_up = arrays.into_iter().fold(Columns::of(&rows), |all, (name, array)| all.array(name, array));
            let flags = Columns::of(&keys).flag("readied_by_dpc", |_| None).finish();
            writer
                .append(number, looked_up.finish().looked_up_for(&keys, |key| *key).and(flags), &mut Encoder::default())
                .unwrap();
        }
        writer.finish().unwrap();

        let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(folder.file_of(&CSWITCH)).unwrap()).unwrap();
        let group = reader.metadata().row_group(0).clone();
        let batch = reader.build().unwrap().next().unwrap().unwrap();
        for (column, expected) in columns().zip(&expected) {
            let read = &batch[column.name];
            assert_eq!(&values_of(read), expected, "{}, seed {seed}", column.name);
            let chunk = group.columns().iter().find(|chunk| chunk.column_path().string() == column.name).unwrap();
            assert_eq!(chunk.statistics().unwrap().null_count_opt(), Some(read.null_count() as u64));
            if let (Some(numbers), Some(Statistics::Int32(range))) =
                (read.as_any().downcast_ref::<Int32Array>(), chunk.statistics())
            {
                let known = || numbers.iter().flatten();
                assert_eq!((range.min_opt().copied(), range.max_opt().copied()), (known().min(), known().max()));
            }
        }
    }
}

#[test]
fn the_encoder_refuses_a_column_of_the_wrong_type_or_length() {
    let temporary = tempfile::tempdir().unwrap();
    let writer =
        TableWriter::create(&StagedFolder { path: temporary.path().to_owned(), trace_id: "id".to_owned() }, &MARKS)
            .unwrap();
    let refusal = |times: ArrayRef| {
        let columns = columns_of(&MARKS, &[times, Arc::new(StringArray::from(vec!["Start"]))]);
        writer.append(0, columns, &mut Encoder::default()).unwrap_err().to_string()
    };
    assert!(
        refusal(Arc::new(Int32Array::from(vec![1])))
            .ends_with("column ts_ns was built as Int32, but is declared as Int64")
    );
    assert!(refusal(Arc::new(Int64Array::from(vec![1, 2]))).ends_with("column label has 1 values for 2 rows"));
}
