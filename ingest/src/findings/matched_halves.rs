//! The user halves of provider events' stacks. If Windows cannot walk the user stack when an event is logged, the
//! event gets the kernel half and a match id. A later event with the same id carries the user half.

use foldhash::HashMap;
use xparq_etl::kernel::stack::{Addresses, HalfContent};

use super::stack_keys::KeyDefinitions;
use crate::interner::SliceInterner;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    Addresses { number: u32, wide: bool },
    Key(u64),
}

#[derive(Default)]
pub struct MatchedHalves {
    /// The time and content of each half, by tid and match id.
    halves: HashMap<(u32, u64), Vec<(i64, Content)>>,
    addresses: SliceInterner<u8>,
}

impl MatchedHalves {
    /// Adds a half unless it is a kernel half. All stack keys are kept, because only a key's definition shows which
    /// half it is.
    pub fn add(&mut self, tid: u32, match_id: u64, ts_ns: i64, half: HalfContent) {
        let content = match half {
            HalfContent::Addresses(addresses) if addresses.is_kernel_half() => return,
            HalfContent::Addresses(Addresses { bytes, wide, .. }) => {
                Content::Addresses { number: self.addresses.intern(bytes) as u32, wide }
            }
            HalfContent::Key(key) => Content::Key(key),
        };
        self.halves.entry((tid, match_id)).or_default().push((ts_ns, content));
    }

    pub fn absorb(&mut self, other: Self) {
        for (&(tid, match_id), halves) in &other.halves {
            halves.iter().for_each(|&(ts_ns, content)| self.add(tid, match_id, ts_ns, other.half(content)));
        }
    }

    /// Prepares for look-ups. Call it once, after the survey.
    pub fn sort(&mut self) {
        self.halves.values_mut().for_each(|halves| halves.sort_unstable());
    }

    fn half(&self, content: Content) -> HalfContent<'_> {
        match content {
            Content::Addresses { number, wide } => {
                HalfContent::Addresses(Addresses::new(self.addresses.get(number as usize), wide))
            }
            Content::Key(key) => HalfContent::Key(key),
        }
    }

    /// Returns the user half for a kernel half logged at `ts_ns`, or `None` if none follows it.
    pub fn find<'a>(&'a self, tid: u32, match_id: u64, ts_ns: i64, keys: &'a KeyDefinitions) -> Option<Addresses<'a>> {
        let halves = self.halves.get(&(tid, match_id))?;
        let later = halves[halves.partition_point(|half| half.0 < ts_ns)..].iter();
        let mut resolved = later.filter_map(|&(logged_ns, content)| match self.half(content) {
            HalfContent::Addresses(addresses) => Some(addresses),
            HalfContent::Key(key) => keys.resolve_either(key, logged_ns),
        });
        resolved.find(|addresses| !addresses.is_kernel_half())
    }
}
