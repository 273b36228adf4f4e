//! The `stacks` table.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, DictionaryArray, Int32Array, ListArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use xparq_etl::kernel::stack::MAX_WALK_FRAMES;
use xparq_lake::{Folder, StagedFolder};
use xparq_schema::STACKS;
use xxhash_rust::xxh3::xxh3_64;

use super::frames::FrameRow;
use super::stored_rows::numbered_rows;
use crate::error::Result;
use crate::ids::{Id, StackId};
use crate::store::{Codes, Columns, Encoder, TableWriter};
use crate::workers::run_in_order;

const STACKS_PER_JOB: usize = 8192;

/// Writes a stored trace's `stacks` table again to `staged`, with the new names in `frames`.
pub fn rewrite(trace: &Folder, staged: &StagedFolder, frames: &[FrameRow]) -> Result<()> {
    let is_frame = |id: &i32| (1..=frames.len()).contains(&(*id as usize));
    let stacks = numbered_rows(trace, &STACKS, &["stack_id", "frame_ids", "truncated_at"], "stack_id", |row| {
        let ids: Vec<i32> = row.get("frame_ids")?;
        let is_truncated = row.optional::<i32>("truncated_at")?.is_some();
        Ok((!ids.is_empty() && ids.iter().all(is_frame)).then_some((ids, is_truncated)))
    })?;
    write(staged, &stacks, |stack, ids| ids.extend_from_slice(&stack.0), |stack| stack.1, frames)
}

/// Writes the `stacks` table. `add_frame_ids` appends the frame ids of one stack, root first.
pub fn write<Stack: Sync>(
    folder: &StagedFolder,
    stacks: &[Stack],
    add_frame_ids: impl Fn(&Stack, &mut Vec<i32>) + Sync,
    is_truncated: impl Fn(&Stack) -> bool + Sync,
    frames: &[FrameRow],
) -> Result<()> {
    let (texts, text_of_frame) = distinct_texts(frames);
    let text_hashes: Vec<u64> =
        texts.as_string::<i32>().iter().map(|text| xxh3_64(text.unwrap_or_default().as_bytes())).collect();
    let writer = TableWriter::create(folder, &STACKS)?;
    let groups: Vec<&[Stack]> = stacks.chunks(STACKS_PER_JOB).collect();
    run_in_order(groups.len(), Encoder::default, |encoder, number| {
        let group = groups[number];
        let mut ids = Vec::with_capacity(32 * group.len());
        let mut offsets = vec![0];
        for stack in group {
            add_frame_ids(stack, &mut ids);
            offsets.push(ids.len() as i32);
        }
        let offsets = OffsetBuffer::new(offsets.into());
        let codes = Int32Array::from_iter_values(ids.iter().map(|&id| text_of_frame[id as usize - 1]));
        let hash = |index: usize| {
            let codes = &codes.values()[offsets[index] as usize..offsets[index + 1] as usize];
            let mix = |hash: u64, &code: &i32| {
                (hash.rotate_left(29) ^ text_hashes[code as usize]).wrapping_mul(0x9E37_79B9_7F4A_7C15)
            };
            codes.iter().fold(0, mix) as i64
        };
        let lists = |items: ArrayRef| -> ArrayRef {
            let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
            Arc::new(ListArray::new(field, offsets.clone(), items, None))
        };
        let indexes: Vec<usize> = (0..group.len()).collect();
        let columns = Columns::of(&indexes)
            .id("stack_id", |&index| Some(StackId::from_index(number * STACKS_PER_JOB + index)))
            .int64("text_hash", |&index| Some(hash(index)))
            .int32("truncated_at", |&index| is_truncated(&group[index]).then_some(MAX_WALK_FRAMES as i32))
            .array("frame_ids", lists(Arc::new(Int32Array::from(ids))))
            .array("frames", lists(Arc::new(DictionaryArray::new(codes.clone(), texts.clone()))));
        writer.append(number, columns.finish(), encoder)
    })?;
    writer.finish().map(drop)
}

/// Returns the distinct texts of the frames, and each frame's index among them.
fn distinct_texts(frames: &[FrameRow]) -> (ArrayRef, Vec<i32>) {
    let mut texts = Codes::default();
    let text_of_frame = frames.iter().map(|frame| texts.code(frame.text())).collect();
    (texts.texts(), text_of_frame)
}
