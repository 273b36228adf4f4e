/// Kernel addresses have their top bit set.
#[inline]
pub fn is_kernel_address(address: u64, wide: bool) -> bool {
    address >> if wide { 63 } else { 31 } != 0
}
