/// Whether a trace seems to have been filtered down to some of its threads. `chain_breaks` counts the context switches
/// after which the next switch on that CPU takes a different thread off. Lost events cause such breaks too, but in far
/// fewer than a tenth of the switches.
pub fn is_filtered(chain_breaks: u64, switches: u64) -> bool {
    chain_breaks > switches / 10
}
