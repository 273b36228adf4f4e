//! The frames and stacks that all workers share.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Mutex;

use foldhash::HashMap;

use crate::ids::{FrameRef, Id, MethodId, ModuleId, ProcessKey, StackRef};
use crate::interner::SliceInterner;
use crate::workers::{into_inner, lock};

const SHARDS: usize = 256;
/// Truncated stacks have a shard of their own, which keeps them apart from whole ones with the same frames.
const TRUNCATED_SHARD: usize = SHARDS - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    InImage {
        module: ModuleId,
        rva: u64,
    },
    /// JIT code, or an image that the trace does not list. Kernel addresses have no process.
    Outside {
        process: Option<ProcessKey>,
        address: u64,
        method: Option<MethodId>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StackFrame {
    pub place: Place,
    pub is_return: bool,
}

/// A 128-bit hash of a stack's addresses and process, used as a key in their place. Keeping the addresses would
/// triple the memory, and a collision is far less likely than a hardware memory error.
pub type Fingerprint = [u64; 2];

/// A resolved frame or stack, and the times for which it is valid. Loading or unloading code at one of its
/// addresses ends that range.
#[derive(Clone)]
pub struct Resolved<T> {
    pub value: T,
    pub valid_ns: Range<i64>,
}

#[derive(Default)]
struct Frames {
    all: Vec<StackFrame>,
    refs: HashMap<StackFrame, FrameRef>,
}

pub struct StackStore {
    frames: Mutex<Frames>,
    /// The frames of each stack, root first. A [`StackRef`] encodes the shard and the stack's number within it.
    stacks: Vec<Mutex<SliceInterner<FrameRef>>>,
    by_fingerprint: Vec<Mutex<HashMap<Fingerprint, Resolved<StackRef>>>>,
}

impl Default for StackStore {
    fn default() -> Self {
        Self {
            frames: Mutex::default(),
            stacks: (0..SHARDS).map(|_| Mutex::default()).collect(),
            by_fingerprint: (0..SHARDS).map(|_| Mutex::default()).collect(),
        }
    }
}

impl StackStore {
    pub fn intern_frame(&self, frame: StackFrame) -> FrameRef {
        let Frames { all, refs } = &mut *lock(&self.frames);
        *refs.entry(frame).or_insert_with(|| {
            all.push(frame);
            FrameRef::from_index(all.len() - 1)
        })
    }

    pub fn intern_stack(&self, frames: &[FrameRef], is_truncated: bool) -> StackRef {
        let hash = foldhash::quality::FixedState::default().hash_one(frames) as usize;
        let shard = if is_truncated { TRUNCATED_SHARD } else { hash % TRUNCATED_SHARD };
        StackRef::from_index(lock(&self.stacks[shard]).intern(frames) * SHARDS + shard)
    }

    pub fn cached_stack(&self, fingerprint: Fingerprint) -> Option<Resolved<StackRef>> {
        lock(&self.by_fingerprint[(fingerprint[1] >> 32) as usize % SHARDS]).get(&fingerprint).cloned()
    }

    pub fn cache_stack(&self, fingerprint: Fingerprint, stack: Resolved<StackRef>) {
        lock(&self.by_fingerprint[(fingerprint[1] >> 32) as usize % SHARDS]).insert(fingerprint, stack);
    }

    pub fn finish(self) -> FinishedStacks {
        FinishedStacks {
            frames: into_inner(self.frames).all,
            stacks: self.stacks.into_iter().map(into_inner).collect(),
        }
    }
}

pub struct FinishedStacks {
    frames: Vec<StackFrame>,
    stacks: Vec<SliceInterner<FrameRef>>,
}

impl FinishedStacks {
    pub fn frame(&self, frame: FrameRef) -> StackFrame {
        self.frames[frame.index()]
    }

    pub fn is_truncated(&self, stack: StackRef) -> bool {
        stack.index() % SHARDS == TRUNCATED_SHARD
    }

    pub fn frames_of(&self, stack: StackRef) -> &[FrameRef] {
        self.stacks[stack.index() % SHARDS].get(stack.index() / SHARDS)
    }
}
