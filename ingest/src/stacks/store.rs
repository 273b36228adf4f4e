//! The frames and stacks that all workers share.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;

use crate::ids::{FrameRef, Id, MethodId, ModuleId, ProcessKey, StackRef};
use crate::interner::SliceInterner;
use crate::workers::{into_inner, lock};

const SHARDS: usize = 256;
const MIN_CACHED_PER_SHARD: usize = 1750;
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
    /// About how many distinct stacks there are.
    stack_count: AtomicUsize,
    /// A cache, which holds at most twice as many entries as there are stacks. A fingerprint includes the process, so
    /// many processes of one program would otherwise repeat every stack here.
    by_fingerprint: Vec<Mutex<HashMap<Fingerprint, Resolved<StackRef>>>>,
}

impl Default for StackStore {
    fn default() -> Self {
        Self {
            frames: Mutex::default(),
            stacks: (0..SHARDS).map(|_| Mutex::default()).collect(),
            stack_count: AtomicUsize::new(0),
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
        let index = lock(&self.stacks[shard]).intern(frames) * SHARDS + shard;
        if !is_truncated && index > self.stack_count.load(Ordering::Relaxed) {
            self.stack_count.store(index, Ordering::Relaxed);
        }
        StackRef::from_index(index)
    }

    pub fn cached_stack(&self, fingerprint: Fingerprint) -> Option<Resolved<StackRef>> {
        lock(&self.by_fingerprint[(fingerprint[1] >> 32) as usize % SHARDS]).get(&fingerprint).cloned()
    }

    pub fn cache_stack(&self, fingerprint: Fingerprint, stack: Resolved<StackRef>) {
        let mut shard = lock(&self.by_fingerprint[(fingerprint[1] >> 32) as usize % SHARDS]);
        if shard.len() >= MIN_CACHED_PER_SHARD.max(2 * self.stack_count.load(Ordering::Relaxed) / SHARDS) {
            shard.clear();
        }
        shard.insert(fingerprint, stack);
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
