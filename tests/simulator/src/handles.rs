//! The handles by which a script names its processes and threads. Each is an index into the machine's list.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Process(pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thread(pub(crate) usize);
