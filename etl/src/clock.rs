const NS_PER_SECOND: u64 = 1_000_000_000;
/// About 36 years. A time further from the start is damage, and sums of times cannot overflow.
const MAX_NS: u64 = 1 << 60;
pub const UNIX_EPOCH_AS_FILETIME: i64 = 116_444_736_000_000_000;

/// Turns ticks of one frequency into nanoseconds, rounded down, without a division for each.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    hz: u64,
    whole_ns: u64,
    /// `NS_PER_SECOND % hz`, and the same as a fraction of `hz` in 64-bit fixed point.
    remainder: u64,
    fraction: u64,
    max_ticks: u64,
}

impl Rate {
    pub fn new(hz: i64) -> Option<Self> {
        let hz = u64::try_from(hz).ok().filter(|hz| (1..1 << 40).contains(hz))?;
        let remainder = NS_PER_SECOND % hz;
        let max_ticks = u128::from(MAX_NS) * u128::from(hz) / u128::from(NS_PER_SECOND);
        Some(Self {
            hz,
            whole_ns: NS_PER_SECOND / hz,
            remainder,
            fraction: ((u128::from(remainder) << 64) / u128::from(hz)) as u64,
            max_ticks: max_ticks.min(i64::MAX as u128) as u64,
        })
    }

    pub fn hz(&self) -> i64 {
        self.hz as i64
    }

    #[inline(always)]
    pub fn ns(&self, ticks: u64) -> Option<i64> {
        if ticks > self.max_ticks {
            return None;
        }
        // The estimate is exact or one too small.
        let estimate = ((u128::from(ticks) * u128::from(self.fraction)) >> 64) as u64;
        let left = ticks.wrapping_mul(self.remainder).wrapping_sub(estimate.wrapping_mul(self.hz));
        Some((ticks * self.whole_ns + estimate + u64::from(left >= self.hz)) as i64)
    }
}

/// Turns one file's timestamps into nanoseconds since the trace's start.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub rate: Rate,
    /// Disk response times count this clock whichever one stamps the records.
    pub performance_counter: Option<Rate>,
    pub zero_ticks: i64,
    /// The time of `zero_ticks`: not 0 in a merged file that started later on another clock.
    pub zero_ns: i64,
}

impl Clock {
    #[inline(always)]
    pub fn ns(&self, ticks: i64) -> Option<i64> {
        let distance = self.rate.ns(ticks.abs_diff(self.zero_ticks))?;
        Some(self.zero_ns + if ticks < self.zero_ticks { -distance } else { distance })
    }
}

/// Microseconds since 1970. Windows writes 0 for a time that it does not know.
pub fn filetime_to_unix_us(filetime: i64) -> Option<i64> {
    const YEAR_9999: i64 = 2_650_000_000_000_000_000;
    (1..YEAR_9999).contains(&filetime).then(|| (filetime - UNIX_EPOCH_AS_FILETIME).div_euclid(10))
}

#[cfg(test)]
mod tests {
    use super::Rate;

    #[test]
    fn conversion_equals_128_bit_division() {
        for hz in [1, 3, 2_143_632, 10_000_000, 14_318_180, 3_592_000_000] {
            let rate = Rate::new(hz).unwrap();
            let near_whole_seconds = (0..2000).map(|n| (n / 3 * hz as u64 + n % 3).saturating_sub(1));
            for ticks in near_whole_seconds.chain((0..2000).map(|n| n * 499_979)) {
                let expected = u128::from(ticks) * 1_000_000_000 / hz as u128;
                assert_eq!(rate.ns(ticks), Some(expected as i64), "{ticks} at {hz} Hz");
            }
            assert_eq!(rate.ns(u64::MAX), None);
        }
    }
}
