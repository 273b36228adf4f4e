//! The `frames` and `stacks` tables.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, DictionaryArray, Int32Array, ListArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use foldhash::HashMap;
use xparq_schema::STACKS;
use xxhash_rust::xxh3::xxh3_64;

use super::lifetimes::pdb_columns;
use crate::catalog::Catalog;
use crate::catalog::images::{Images, Module};
use crate::error::{InFile, Result};
use crate::ids::{FrameId, FrameRef, Id, ProcessKey, StackId, StackRef};
use crate::stacks::numbering::Numbering;
use crate::stacks::resolver::{Context, Resolver};
use crate::stacks::store::{FinishedStacks, Frame, Place, StackStore};
use crate::store::{Columns, Encoder, TraceFolder, dictionary, small};
use crate::symbols::{Symbol, Wanted};
use crate::workers::run_in_order;

const STACKS_IN_ROW_GROUP: usize = 8192;

/// A frame with what the lake says about it.
pub struct FrameRow<'a> {
    id: FrameId,
    is_return: bool,
    module: Option<&'a Module>,
    /// The RVA in the module, or else the address.
    place: u64,
    process: Option<ProcessKey>,
    pub symbol: Option<Symbol>,
}

impl<'a> FrameRow<'a> {
    fn new(id: FrameId, Frame { place, is_return }: Frame, images: &'a Images) -> Self {
        let (module, place, process) = match place {
            Place::InImage { module, rva } => (Some(images.module(module)), rva, None),
            Place::Outside { process, address } => (None, address, process),
        };
        Self { id, is_return, module, place, process, symbol: None }
    }

    pub fn wanted(&self) -> Option<Wanted<'a>> {
        Some(Wanted { pdb: self.module?.pdb.as_ref()?, rva: self.place, is_return: self.is_return })
    }

    fn text(&self) -> String {
        let module = self.module.map_or("?", |module| &module.name);
        match &self.symbol {
            Some(symbol) => format!("{module}!{}", symbol.function),
            None => format!("{module}!{:#x}", self.place),
        }
    }
}

/// Each thread's start routine.
pub fn start_frames(
    catalog: &Catalog,
    store: &StackStore,
    numbering: &mut Numbering<FrameRef, FrameId>,
) -> Vec<Option<FrameId>> {
    let mut resolver = Resolver::new(&catalog.images, store);
    let frames = catalog.threads.all.iter().map(|thread| {
        let (address, wide) = thread.start_address?;
        // A process's first thread starts before its program is mapped.
        let context = Context { process: thread.process, ts_ns: thread.lifetime.end_ns.unwrap_or(i64::MAX - 1) };
        Some(numbering.assign(resolver.leaf(address, wide, context)))
    });
    frames.collect()
}

/// Numbers the frames that occur only inside stacks, and lists all by id.
pub fn frame_rows<'a>(
    store: &FinishedStacks,
    stacks: &[StackRef],
    numbering: &mut Numbering<FrameRef, FrameId>,
    images: &'a Images,
) -> Vec<FrameRow<'a>> {
    for &frame in stacks.iter().flat_map(|&stack| store.frames_of(stack)) {
        numbering.assign(frame);
    }
    let row = |(index, &frame)| FrameRow::new(FrameId::from_index(index), store.frame(frame), images);
    numbering.in_order().iter().enumerate().map(row).collect()
}

pub fn frames(rows: &[FrameRow]) -> Columns {
    Columns::of(rows)
        .id("frame_id", |row| Some(row.id))
        .text("module", |row| Some(&row.module?.name))
        .address("rva", |row| row.module.map(|_| row.place))
        .flag("is_return", |row| Some(row.is_return))
        .text("function", |row| Some(&row.symbol.as_ref()?.function))
        .text("source_file", |row| row.symbol.as_ref()?.source_file.as_ref())
        .int32("line", |row| small(row.symbol.as_ref()?.line?))
        .text_list("inlined", |row| Some(&row.symbol.as_ref()?.inlined))
        .int64("image_size", |row| row.module?.size.try_into().ok())
        .address("address", |row| row.module.is_none().then_some(row.place))
        .id("process_key", |row| row.process)
        .finish()
        .and(pdb_columns(rows, |row| row.module?.pdb.as_ref()))
}

pub fn write_stacks(
    folder: &TraceFolder,
    store: &FinishedStacks,
    stacks: &[StackRef],
    numbering: &Numbering<FrameRef, FrameId>,
    frames: &[FrameRow],
) -> Result<()> {
    let (texts, text_of_frame) = distinct_texts(frames);
    let text_hashes: Vec<u64> =
        texts.as_string::<i32>().iter().map(|text| xxh3_64(text.unwrap_or_default().as_bytes())).collect();
    let writer = folder.create(&STACKS)?;
    let groups: Vec<&[StackRef]> = stacks.chunks(STACKS_IN_ROW_GROUP).collect();
    run_in_order(groups.len(), Encoder::default, |encoder, number| {
        let group = groups[number];
        let offsets = OffsetBuffer::<i32>::from_lengths(group.iter().map(|&stack| store.frames_of(stack).len()));
        let mut ids = Vec::with_capacity(offsets[group.len()] as usize);
        for &stack in group {
            ids.extend(store.frames_of(stack).iter().map(|&frame| numbering.get(frame).map_or(1, Id::number)));
        }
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
            .id("stack_id", |&index| Some(StackId::from_index(number * STACKS_IN_ROW_GROUP + index)))
            .int64("text_hash", |&index| Some(hash(index)))
            .array("frame_ids", lists(Arc::new(Int32Array::from(ids))))
            .array("frames", lists(Arc::new(DictionaryArray::new(codes.clone(), texts.clone()))));
        writer.append(number, encoder.row_group(&writer, columns.finish()).in_file(writer.path())?)
    })?;
    writer.finish().map(drop)
}

/// The frames' texts without repeats, and each frame's place among them.
fn distinct_texts(frames: &[FrameRow]) -> (ArrayRef, Vec<i32>) {
    let all: Vec<String> = frames.iter().map(FrameRow::text).collect();
    let (mut texts, mut codes) = (Vec::new(), HashMap::default());
    let text_of_frame = all.iter().map(|text| {
        *codes.entry(text).or_insert_with(|| {
            texts.push(text);
            texts.len() as i32 - 1
        })
    });
    let text_of_frame = text_of_frame.collect();
    (dictionary(texts), text_of_frame)
}
