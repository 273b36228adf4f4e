//! Confidence intervals for the difference between two groups of runs.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// One value for each run, in ascending order.
pub struct Runs(Vec<f64>);

impl Runs {
    pub fn new(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        Self(values)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn smallest(&self) -> f64 {
        self.0.first().copied().unwrap_or_default()
    }

    pub fn count_where(&self, holds: impl Fn(f64) -> bool) -> usize {
        self.0.iter().filter(|&&value| holds(value)).count()
    }

    pub fn largest(&self) -> f64 {
        self.0.last().copied().unwrap_or_default()
    }

    pub fn median(&self) -> Option<f64> {
        Some((self.0.get(self.count().checked_sub(1)? / 2)? + self.0[self.count() / 2]) / 2.0)
    }

    /// Returns a light and a heavy trim, as numbers of runs to drop at each end: about a tenth, and a fifth. With fewer
    /// than 10 runs both are the light one.
    fn cuts(&self) -> [usize; 2] {
        let light = (self.count() + 2) / 10;
        [light, if self.count() < 10 { light } else { self.count() / 5 }]
    }

    /// Returns the mean without `cut` runs at each end, the square of its standard error, and its degrees of freedom
    /// (Yuen, 1974). Trimming keeps an outlier from deciding the result.
    fn trimmed(&self, cut: usize) -> (f64, f64, f64) {
        let kept = &self.0[cut..self.count() - cut];
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let winsorized: Vec<f64> = self.0.iter().map(|value| value.clamp(kept[0], kept[kept.len() - 1])).collect();
        let centre = mean(&winsorized);
        let count = kept.len() as f64;
        let squares: f64 = winsorized.iter().map(|value| (value - centre).powi(2)).sum();
        (mean(kept), squares / (count * (count - 1.0)), count - 1.0)
    }
}

/// Returns a confidence interval for the change, which misses the true change with probability `alpha`. Returns `None`
/// if a side has fewer than two runs.
pub fn interval(base: &Runs, new: &Runs, alpha: f64) -> Option<(f64, f64)> {
    let change = new.median().filter(|_| base.count().min(new.count()) >= 2)? - base.median()?;
    // A light trim gives a narrower interval, and a heavy one tolerates more outliers. Each gets a share of `alpha`, so
    // their intersection is a valid interval too.
    let mut cuts: Vec<_> = base.cuts().into_iter().zip(new.cuts()).collect();
    cuts.dedup();
    // The output shows the medians, so the interval is widened to include their difference.
    cuts.iter().try_fold((f64::MIN, f64::MAX), |(low, high), &(base_cut, new_cut)| {
        let (from, to) = yuen_interval(base.trimmed(base_cut), new.trimmed(new_cut), alpha / cuts.len() as f64)?;
        Some((low.max(from).min(change), high.min(to).max(change)))
    })
}

fn yuen_interval(
    (base_mean, base_square, base_freedom): (f64, f64, f64),
    (new_mean, new_square, new_freedom): (f64, f64, f64),
    alpha: f64,
) -> Option<(f64, f64)> {
    let square = base_square + new_square;
    let freedom = square.powi(2) / (base_square.powi(2) / base_freedom + new_square.powi(2) / new_freedom);
    let margin = if square > 0.0 {
        -StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(alpha / 2.0) * square.sqrt()
    } else {
        0.0
    };
    Some((new_mean - base_mean - margin, new_mean - base_mean + margin))
}

#[cfg(test)]
mod tests {
    use super::{Runs, interval};

    #[test]
    fn the_interval_of_a_few_runs_is_welchs_t_interval() {
        // Both variances are 2.5, so the error is 1, with 8 degrees of freedom; tables give t = 2.306.
        let (low, high) =
            interval(&Runs::new(vec![1., 2., 3., 4., 5.]), &Runs::new(vec![15., 14., 13., 12., 11.]), 0.05).unwrap();
        assert!((low - 7.694).abs() < 1e-3 && (high - 12.306).abs() < 1e-3, "{low} {high}");
    }

    #[test]
    fn two_outliers_in_ten_runs_do_not_hide_a_change() {
        let runs = |shift: f64| Runs::new((1..9).map(f64::from).chain([1e6, 1e6]).map(|value| value + shift).collect());
        assert!(interval(&runs(0.0), &runs(20.0), 0.01).unwrap().0 > 10.0);
    }

    #[test]
    fn one_outlier_in_ten_runs_leaves_the_interval_unchanged() {
        let runs = |last: f64| Runs::new((1..10).map(f64::from).chain([last]).collect());
        assert_eq!(interval(&runs(10.0), &runs(1e6), 0.05), interval(&runs(10.0), &runs(10.0), 0.05));
    }
}
