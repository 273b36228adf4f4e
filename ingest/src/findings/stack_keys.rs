//! Resolves the keys of ETW's stack cache. A key's stack is logged only after its uses, at eviction or in the
//! rundown, and the key can then be reused for another stack.

use foldhash::HashMap;
use xparq_etl::kernel::stack::{Addresses, parse_key_definition};
use xparq_etl::{Record, hooks};

use crate::interner::SliceInterner;

#[derive(Clone, Copy)]
struct Definition {
    ts_ns: i64,
    content: u32,
    wide: bool,
    is_rundown: bool,
}

#[derive(Default)]
pub struct KeyDefinitions {
    /// The definitions of each key. A kernel stack and a user stack can have the same key at the same time.
    by_key_and_is_kernel: HashMap<(u64, bool), Vec<Definition>>,
    contents: SliceInterner<u8>,
}

impl KeyDefinitions {
    /// Adds a key's definition. Returns `None` if the record is malformed.
    pub fn add(&mut self, record: &Record, ts_ns: i64) -> Option<()> {
        let (key, addresses) = parse_key_definition(record)?;
        let content = self.contents.intern(addresses.bytes) as u32;
        let definition =
            Definition { ts_ns, content, wide: addresses.wide, is_rundown: record.hook == hooks::STACK_KEY_RUNDOWN };
        self.by_key_and_is_kernel.entry((key, addresses.is_kernel_half())).or_default().push(definition);
        Some(())
    }

    pub fn absorb(&mut self, other: Self) {
        let renumbered: Vec<u32> = other.contents.iter().map(|bytes| self.contents.intern(bytes) as u32).collect();
        for (key, definitions) in other.by_key_and_is_kernel {
            let ours = self.by_key_and_is_kernel.entry(key).or_default();
            ours.reserve_exact(definitions.len());
            ours.extend(
                definitions
                    .into_iter()
                    .map(|theirs| Definition { content: renumbered[theirs.content as usize], ..theirs }),
            );
        }
    }

    /// Prepares for look-ups. Call it once, after the survey.
    pub fn sort(&mut self) {
        for definitions in self.by_key_and_is_kernel.values_mut() {
            definitions.sort_unstable_by_key(|found| {
                (found.ts_ns, found.is_rundown, self.contents.get(found.content as usize))
            });
        }
    }

    /// Returns the stack that `key` stood for at `used_ns`, or `None` if no definition follows that use.
    pub fn resolve(&self, key: u64, is_kernel: bool, used_ns: i64) -> Option<Addresses<'_>> {
        self.definition(key, is_kernel, used_ns).map(|found| self.addresses(found))
    }

    /// Like [`Self::resolve`], but for a provider's event, which does not say whether its key is a kernel half.
    pub fn resolve_either(&self, key: u64, used_ns: i64) -> Option<Addresses<'_>> {
        let both = [false, true].into_iter().filter_map(|is_kernel| self.definition(key, is_kernel, used_ns));
        both.min_by_key(|found| found.ts_ns).map(|found| self.addresses(found))
    }

    fn addresses(&self, definition: &Definition) -> Addresses<'_> {
        Addresses::new(self.contents.get(definition.content as usize), definition.wide)
    }

    fn definition(&self, key: u64, is_kernel: bool, used_ns: i64) -> Option<&Definition> {
        let definitions = self.by_key_and_is_kernel.get(&(key, is_kernel))?;
        // An eviction in the same tick made room for this use, so it defines the key's previous stack. It is used
        // only if no definition follows.
        let next = definitions.partition_point(|found| (found.ts_ns, found.is_rundown) <= (used_ns, false));
        definitions.get(next).or(definitions.last().filter(|last| last.ts_ns == used_ns))
    }
}
