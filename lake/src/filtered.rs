/// Whether a trace was cut down to some of its threads, to judge by how many of its context switches are
/// not followed by that thread's switch-out. Lost events break far fewer than a tenth.
pub fn is_filtered(chain_breaks: u64, switches: u64) -> bool {
    chain_breaks > switches / 10
}
