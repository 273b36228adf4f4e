//! Resolves addresses to frames and stacks. Each worker has its own resolver, with its own caches.

use foldhash::HashMap;
use xparq_etl::kernel::is_kernel_address;
use xparq_etl::kernel::stack::Addresses;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::frame_cache::{CachedFrame, FrameCache, FrameKey};
use super::store::{Fingerprint, Place, Resolved, StackFrame, StackStore};
use crate::catalog::Catalog;
use crate::ids::{FrameRef, Id, MethodId, ProcessKey, StackRef};

const RECENT_STACKS: usize = 4096;
/// A worker's copy of the shared frames is emptied at this size.
const MAX_FRAME_REFS: usize = 800_000;

/// The process and the time at which an address is to be resolved.
#[derive(Clone, Copy)]
pub struct Context {
    pub process: Option<ProcessKey>,
    pub ts_ns: i64,
}

impl Context {
    /// Leaves out the process if the address is the same in all.
    #[inline(always)]
    fn of(self, address: u64) -> Self {
        Self { process: self.process.filter(|_| !is_kernel_address(address, true)), ..self }
    }
}

/// A hash of a stack half's addresses, which is enough to find a stack that was seen before. It is computed at load
/// time, while the record is still in the CPU's cache, so that the addresses need not be read again.
#[derive(Clone, Copy, Default)]
pub struct Digest {
    /// The hash, which is zero only if there are no addresses.
    hash: Fingerprint,
    pub innermost: u64,
}

impl Digest {
    #[inline(always)]
    pub fn of(addresses: Addresses) -> Self {
        let Some(innermost) = addresses.iter().next() else { return Self::default() };
        let hash =
            xxh3_128_with_seed(addresses.bytes, u64::from(addresses.is_truncated) << 1 | u64::from(addresses.wide));
        Self { hash: [hash as u64 | 1, (hash >> 64) as u64], innermost }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.hash[0] == 0
    }
}

/// Returns a stack's fingerprint, and whether its innermost frame is the sampled instruction.
#[inline(always)]
fn fingerprint([kernel, user]: [Digest; 2], sampled: Option<u64>, context: Context) -> (Fingerprint, bool) {
    let innermost = if kernel.is_empty() { user.innermost } else { kernel.innermost };
    let starts_at_leaf = sampled == Some(innermost);
    let process = context.process.filter(|_| !user.is_empty() || !is_kernel_address(innermost, true));
    let variant = (process.map_or(0, Id::number) as u64) << 1 | u64::from(starts_at_leaf);
    let variant = variant.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ([kernel.hash[0] ^ user.hash[1] ^ variant, kernel.hash[1] ^ user.hash[0] ^ variant], starts_at_leaf)
}

#[inline(always)]
fn recent_slot(fingerprint: Fingerprint) -> usize {
    (fingerprint[0] >> 32) as usize % RECENT_STACKS
}

pub struct Resolver<'a> {
    catalog: &'a Catalog,
    store: &'a StackStore,
    frames: FrameCache,
    /// A copy of the part of the shared store that this worker has used, which needs no lock.
    frame_refs: HashMap<StackFrame, FrameRef>,
    /// A small cache in front of the shared map, so that frequent stacks need no lock.
    recent_stacks: Vec<Option<(Fingerprint, Resolved<StackRef>)>>,
    scratch: Vec<FrameRef>,
}

impl<'a> Resolver<'a> {
    pub fn new(catalog: &'a Catalog, store: &'a StackStore) -> Self {
        Self {
            catalog,
            store,
            frames: FrameCache::default(),
            frame_refs: HashMap::default(),
            recent_stacks: vec![None; RECENT_STACKS],
            scratch: Vec::new(),
        }
    }

    /// Returns the frame of an instruction that was running, as opposed to a return address.
    #[inline(always)]
    pub fn leaf(&mut self, address: u64, wide: bool, context: Context) -> FrameRef {
        self.frame(address, wide, false, context).frame
    }

    #[inline(always)]
    fn frame(&mut self, address: u64, wide: bool, is_return: bool, context: Context) -> CachedFrame {
        let context = context.of(address);
        let key = FrameKey::new(address, context.process, is_return);
        self.frames.get(key, context.ts_ns).unwrap_or_else(|| self.cache_frame(address, wide, is_return, context))
    }

    #[inline(never)]
    fn cache_frame(&mut self, address: u64, wide: bool, is_return: bool, context: Context) -> CachedFrame {
        if self.frame_refs.len() >= MAX_FRAME_REFS {
            self.frame_refs.clear();
        }
        let Resolved { value: frame, valid_ns } = self.locate(address, wide, is_return, context);
        let cached = CachedFrame { frame, from_ns: valid_ns.start, until_ns: valid_ns.end };
        self.frames.insert(FrameKey::new(address, context.process, is_return), cached);
        cached
    }

    fn locate(&mut self, address: u64, wide: bool, is_return: bool, context: Context) -> Resolved<FrameRef> {
        let Catalog { images, jit, .. } = self.catalog;
        let Context { mut process, ts_ns } = context;
        let mut located = images.map.locate(process, address, ts_ns);
        let mut image = located.mapping;
        let mut method = None;
        if image.is_none() && process.is_some() {
            // A call can be a method's last instruction, so a return address is looked up one byte earlier.
            located = located.then(jit.map.locate(process, address.saturating_sub(is_return.into()), ts_ns));
            method = located.mapping.map(MethodId::from_index);
            // Above 2 GB a 32-bit address is the kernel's, unless the process has code there.
            if method.is_none() && is_kernel_address(address, wide) {
                located = located.then(images.map.locate(None, address, ts_ns));
                (image, process) = (located.mapping, None);
            }
        }
        let place = match image.map(|index| &images.all[index]) {
            Some(image) => Place::InImage { module: image.module, rva: address - image.base },
            None => Place::Outside { process, address, method },
        };
        let frame = self.frame_refs.entry(StackFrame { place, is_return });
        Resolved {
            value: *frame.or_insert_with_key(|frame| self.store.intern_frame(*frame)),
            valid_ns: located.valid_ns,
        }
    }

    /// Returns the stack made of an event's two halves, of which one may be empty. `addresses` is called only if
    /// the stack is not cached. `sampled` is a sample's instruction pointer: if the stack starts with it, that
    /// frame is not a return address.
    #[inline(always)]
    pub fn stack<'b>(
        &mut self,
        digests: [Digest; 2],
        addresses: impl FnOnce() -> [Addresses<'b>; 2],
        sampled: Option<u64>,
        context: Context,
    ) -> StackRef {
        if let Some(stack) = self.recent_stack(digests, sampled, context) {
            return stack;
        }
        let (fingerprint, starts_at_leaf) = fingerprint(digests, sampled, context);
        let stack = match self.store.cached_stack(fingerprint) {
            Some(stack) if stack.valid_ns.contains(&context.ts_ns) => stack,
            _ => {
                let stack = self.resolve_frames(addresses(), starts_at_leaf, context);
                self.store.cache_stack(fingerprint, stack.clone());
                stack
            }
        };
        self.recent_stacks[recent_slot(fingerprint)].insert((fingerprint, stack)).1.value
    }

    /// Returns what [`Self::stack`] would, or `None` if this worker has not seen the stack lately.
    #[inline(always)]
    pub fn recent_stack(&self, digests: [Digest; 2], sampled: Option<u64>, context: Context) -> Option<StackRef> {
        let (fingerprint, _) = fingerprint(digests, sampled, context);
        let (known, stack) = self.recent_stacks[recent_slot(fingerprint)].as_ref()?;
        (*known == fingerprint && stack.valid_ns.contains(&context.ts_ns)).then_some(stack.value)
    }

    #[inline(never)]
    fn resolve_frames(&mut self, halves: [Addresses; 2], starts_at_leaf: bool, context: Context) -> Resolved<StackRef> {
        let mut valid_ns = i64::MIN..i64::MAX;
        self.scratch.clear();
        for half in halves {
            for address in half.iter() {
                self.frames.prefetch(FrameKey::new(address, context.of(address).process, true));
            }
        }
        for half in halves {
            for address in half.iter() {
                let frame = self.frame(address, half.wide, !(starts_at_leaf && self.scratch.is_empty()), context);
                valid_ns = valid_ns.start.max(frame.from_ns)..valid_ns.end.min(frame.until_ns);
                self.scratch.push(frame.frame);
            }
        }
        self.scratch.reverse();
        let is_truncated = halves.iter().any(|half| half.is_truncated);
        Resolved { value: self.store.intern_stack(&self.scratch, is_truncated), valid_ns }
    }
}
