//! A distinct type for each kind of row number. They count from 1, so that an `Option` of one takes no extra space.

use std::num::NonZeroU32;

pub trait Id: Copy {
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;

    /// Returns the number that tables store, which counts from 1.
    #[inline(always)]
    fn number(self) -> i32 {
        self.index() as i32 + 1
    }
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(NonZeroU32);

        impl Id for $name {
            #[inline(always)]
            fn from_index(index: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline(always)]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    )*};
}

ids! {
    ProcessKey,
    ThreadKey,
    /// Identifies one build of an image, however many processes map it.
    ModuleId,
    MethodId,
    PathId,
    /// A frame's temporary number. It depends on which worker met the frame first, so it varies from run to run.
    FrameRef,
    /// A stack's temporary number, which also varies from run to run.
    StackRef,
    /// A frame's number in the lake.
    FrameId,
    /// A stack's number in the lake.
    StackId,
    /// Identifies a stack record, kernel or user half, within the chunk being decoded.
    HalfId,
}
