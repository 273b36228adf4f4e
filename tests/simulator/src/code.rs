//! Images, code addresses in them, and stacks.

use std::sync::Arc;

/// Windows walks no more frames of a user stack than this.
const MAX_USER_FRAMES: usize = 192;
const KERNEL: u64 = 0xFFFF_F800_8000_0000;

#[derive(Clone, Debug)]
pub struct Image {
    pub name: Arc<str>,
    pub base: u64,
    pub size: u64,
    /// The GUID and age of its PDB, which is named after the image, or `None` if the trace identifies no PDB.
    pub pdb: Option<(u128, u32)>,
}

#[derive(Clone, Debug)]
pub struct Frame {
    pub(crate) address: u64,
    module: Arc<str>,
    shown: u64,
}

impl Image {
    /// Returns a user-mode image. `base` should be below 2 GB, so that the image suits a 32-bit machine too.
    pub fn user(name: &str, base: u64) -> Self {
        Self { name: name.into(), base, size: 0x10_0000, pdb: None }
    }

    /// Returns a kernel-mode image. `offset` counts from the start of the kernel's addresses.
    pub fn driver(name: &str, offset: u64) -> Self {
        Self::user(name, KERNEL + offset)
    }

    pub fn at(&self, rva: u64) -> Frame {
        Frame { address: self.base + rva, module: self.name.to_lowercase().into(), shown: rva }
    }

    pub(crate) fn is_driver(&self) -> bool {
        self.base >= KERNEL
    }
}

impl Frame {
    /// Returns a frame that lies in no image, as JIT code does.
    pub fn outside(address: u64) -> Self {
        Self { address, module: "?".into(), shown: address }
    }

    /// Returns the frame's text as a lake shows it without symbols.
    pub fn text(&self) -> String {
        format!("{}!{:#x}", self.module, self.shown)
    }
}

#[derive(Debug, Default)]
pub(crate) struct StackHalves {
    /// The addresses in the kernel. Both halves have their innermost frame first.
    pub kernel: Vec<u64>,
    pub user: Vec<u64>,
    pub text: Option<String>,
}

/// A call stack. The default value is empty, and logs no stack record.
#[derive(Clone, Debug, Default)]
pub struct Stack(pub(crate) Arc<StackHalves>);

impl Stack {
    /// Returns the stack of `frames`, which run from root to leaf.
    pub fn of(frames: &[Frame]) -> Self {
        let text = frames.iter().map(Frame::text).collect::<Vec<_>>().join(";");
        Self::new(frames.iter().map(|frame| frame.address), Some(text))
    }

    pub(crate) fn new(root_first: impl DoubleEndedIterator<Item = u64>, text: Option<String>) -> Self {
        let (kernel, mut user): (Vec<u64>, Vec<u64>) = root_first.rev().partition(|&address| address >= KERNEL);
        let lost = user.len().saturating_sub(MAX_USER_FRAMES);
        user.truncate(MAX_USER_FRAMES);
        let text = text.map(|text| text.split(';').skip(lost).collect::<Vec<_>>().join(";"));
        Self(Arc::new(StackHalves { kernel, user, text }))
    }

    pub(crate) fn leaf(&self) -> Option<u64> {
        self.0.kernel.first().or(self.0.user.first()).copied()
    }
}
