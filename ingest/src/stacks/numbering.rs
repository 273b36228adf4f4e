//! Gives frames and stacks their final ids in the order of first use in the trace, so that the ids do not depend on
//! which worker met one first. Workers use the shared [`Numbering`] only in the serial step, and each caches the
//! ids that it gets.

use crate::ids::{FrameId, FrameRef, Id, StackId, StackRef};

pub struct Numbering<Ref, Final> {
    ids: Vec<Option<Final>>,
    in_order: Vec<Ref>,
}

impl<Ref, Final> Default for Numbering<Ref, Final> {
    fn default() -> Self {
        Self { ids: Vec::new(), in_order: Vec::new() }
    }
}

#[inline(always)]
fn slot<T: Clone + Default>(table: &mut Vec<T>, index: usize) -> &mut T {
    if index >= table.len() {
        table.resize(index + 1, T::default());
    }
    &mut table[index]
}

impl<Ref: Id, Final: Id> Numbering<Ref, Final> {
    #[inline]
    pub fn assign(&mut self, reference: Ref) -> Final {
        *slot(&mut self.ids, reference.index()).get_or_insert_with(|| {
            self.in_order.push(reference);
            Final::from_index(self.in_order.len() - 1)
        })
    }

    #[inline]
    pub fn get(&self, reference: Ref) -> Option<Final> {
        *self.ids.get(reference.index())?
    }

    /// Returns the references, sorted by their final ids.
    pub fn in_order(&self) -> &[Ref] {
        &self.in_order
    }
}

/// One worker's cache of final ids.
pub struct KnownIds<Ref, Final> {
    ids: Vec<Option<Final>>,
    /// The references in the order of their use, with repeats.
    used: Vec<Ref>,
    /// Those that have no final id here yet, each once.
    requested: Vec<Ref>,
}

impl<Ref, Final> Default for KnownIds<Ref, Final> {
    fn default() -> Self {
        Self { ids: Vec::new(), used: Vec::new(), requested: Vec::new() }
    }
}

impl<Ref: Id, Final: Id> KnownIds<Ref, Final> {
    /// Requests an id for `reference`, and returns `reference`. Call it in the order of use. [`Self::get`] has the id
    /// after the next [`Self::assign_ids`].
    #[inline(always)]
    pub fn request_id(&mut self, reference: Ref) -> Ref {
        self.used.push(reference);
        reference
    }

    /// Drops the requests that repeat or are known, which shortens the serial step. In a loop of their own the look-ups
    /// wait for memory together, and not one after the other.
    pub fn drop_known_requests(&mut self) {
        for reference in self.used.drain(..) {
            slot(&mut self.ids, reference.index()).get_or_insert_with(|| {
                self.requested.push(reference);
                Final::from_index(0)
            });
        }
    }

    pub fn assign_ids(&mut self, numbering: &mut Numbering<Ref, Final>) {
        self.drop_known_requests();
        for reference in self.requested.drain(..) {
            self.ids[reference.index()] = Some(numbering.assign(reference));
        }
    }

    #[inline(always)]
    pub fn get(&self, reference: Option<Ref>) -> Option<Final> {
        self.ids[reference?.index()]
    }
}

pub type KnownFrames = KnownIds<FrameRef, FrameId>;
pub type KnownStacks = KnownIds<StackRef, StackId>;
