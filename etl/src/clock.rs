const NS_PER_SECOND: u64 = 1_000_000_000;
/// The largest distance from the trace's start, about 36 years. A larger one means a corrupt timestamp, and the limit
/// keeps sums of times from overflowing.
const MAX_NS: u64 = 1 << 60;
pub const UNIX_EPOCH_AS_FILETIME: i64 = 116_444_736_000_000_000;

/// Converts ticks of one frequency to nanoseconds, rounded down. It multiplies, because a division for each timestamp
/// is slow.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    hz: u64,
    whole_ns: u64,
    /// `NS_PER_SECOND % hz`.
    remainder: u64,
    /// `remainder / hz` in 64-bit fixed point.
    fraction: u64,
    /// The same, rounded up. Up to `max_direct_ticks` its error adds up to less than `1 / hz`, which changes no result.
    fraction_up: u64,
    max_direct_ticks: u64,
    max_ticks: u64,
}

impl Rate {
    /// Returns `None` unless `hz` is positive and below 2^40.
    pub fn new(hz: i64) -> Option<Self> {
        let hz = u64::try_from(hz).ok().filter(|hz| (1..1 << 40).contains(hz))?;
        let remainder = NS_PER_SECOND % hz;
        let max_ticks = u128::from(MAX_NS) * u128::from(hz) / u128::from(NS_PER_SECOND);
        let max_ticks = max_ticks.min(i64::MAX as u128) as u64;
        Some(Self {
            hz,
            whole_ns: NS_PER_SECOND / hz,
            remainder,
            fraction: ((u128::from(remainder) << 64) / u128::from(hz)) as u64,
            fraction_up: (u128::from(remainder) << 64).div_ceil(hz.into()) as u64,
            max_direct_ticks: max_ticks.min(u64::MAX / hz),
            max_ticks,
        })
    }

    pub fn hz(&self) -> i64 {
        self.hz as i64
    }

    /// Converts a duration to nanoseconds. Returns `None` if it is longer than about 36 years.
    #[inline(always)]
    pub fn ns(&self, ticks: u64) -> Option<i64> {
        if ticks > self.max_direct_ticks {
            return self.ns_of_many(ticks);
        }
        Some((ticks * self.whole_ns + ((u128::from(ticks) * u128::from(self.fraction_up)) >> 64) as u64) as i64)
    }

    #[inline(never)]
    fn ns_of_many(&self, ticks: u64) -> Option<i64> {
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
pub struct TraceClock {
    pub rate: Rate,
    /// The performance counter's rate, or `None` if the header's value is impossible. Disk response times use it,
    /// whichever clock stamps the records.
    pub performance_counter: Option<Rate>,
    pub zero_ticks: i64,
    /// The time of `zero_ticks`. It is 0, except in a merged file that has its own clock and started later.
    pub zero_ns: i64,
}

impl TraceClock {
    /// Converts a timestamp. Returns `None` if it is more than about 36 years from the start.
    #[inline(always)]
    pub fn ns(&self, ticks: i64) -> Option<i64> {
        if ticks < self.zero_ticks {
            return self.ns_before_start(ticks);
        }
        Some(self.zero_ns + self.rate.ns(ticks.abs_diff(self.zero_ticks))?)
    }

    #[cold]
    fn ns_before_start(&self, ticks: i64) -> Option<i64> {
        Some(self.zero_ns - self.rate.ns(ticks.abs_diff(self.zero_ticks))?)
    }
}

/// Converts a FILETIME to microseconds since 1970. Returns `None` if it is out of range or 0, which Windows writes for
/// an unknown time.
pub fn filetime_to_unix_us(filetime: i64) -> Option<i64> {
    const YEAR_9999: i64 = 2_650_000_000_000_000_000;
    (1..YEAR_9999).contains(&filetime).then(|| (filetime - UNIX_EPOCH_AS_FILETIME).div_euclid(10))
}

#[cfg(test)]
mod tests {
    use super::Rate;

    #[test]
    fn ticks_convert_to_the_same_nanoseconds_as_with_128_bit_division() {
        for hz in [1, 3, 2_143_632, 10_000_000, 14_318_180, 3_592_000_000] {
            let rate = Rate::new(hz).unwrap();
            let near_whole_seconds = (0..2000).map(|n| (n / 3 * hz as u64 + n % 3).saturating_sub(1));
            let near_the_direct_limit =
                (rate.max_direct_ticks - 2000..).take(4000).filter(|&ticks| ticks <= rate.max_ticks);
            for ticks in near_whole_seconds.chain((0..2000).map(|n| n * 499_979)).chain(near_the_direct_limit) {
                let expected = u128::from(ticks) * 1_000_000_000 / hz as u128;
                assert_eq!(rate.ns(ticks), Some(expected as i64), "{ticks} at {hz} Hz");
            }
            assert_eq!(rate.ns(u64::MAX), None);
        }
    }
}
