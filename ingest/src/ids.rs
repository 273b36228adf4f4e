//! Row numbers, each of its own type. They count from 1, so that an `Option` of one is no larger.

use std::num::NonZeroU32;

pub trait Id: Copy {
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;

    /// The value stored in a table.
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
    /// One build of one image, in whichever processes it is mapped.
    ModuleId,
    MethodId,
    PathId,
    /// A frame as numbered by the worker that met it first, which varies from run to run.
    FrameRef,
    /// The same for a stack.
    StackRef,
    /// A frame's number in the lake.
    FrameId,
    /// A stack's number in the lake.
    StackId,
    /// A stack record of the chunk being decoded.
    HalfId,
}
