//! The providers that xparq itself interprets.

use crate::guid::Guid;

pub const CLR: Guid = Guid(0xe13c0d23_ccbc_4e12_931b_d9cc2eee27e4);
pub const CLR_RUNDOWN: Guid = Guid(0xa669021c_c450_4609_a035_5af59af4df18);
/// The JScript provider, whose GUID V8 also uses.
pub const JSCRIPT: Guid = Guid(0x57277741_3638_4a4b_bdba_0ac6e45da56c);
pub const KERNEL_POWER: Guid = Guid(0x331c3b3a_2005_44c2_ac5e_77220c37d6b4);

/// Their names, for traces that have no schema for them.
pub(super) const NAMES: [(Guid, &str); 4] = [
    (CLR, "Microsoft-Windows-DotNETRuntime"),
    (CLR_RUNDOWN, "Microsoft-Windows-DotNETRuntimeRundown"),
    (JSCRIPT, "Microsoft-JScript"),
    (KERNEL_POWER, "Microsoft-Windows-Kernel-Power"),
];
