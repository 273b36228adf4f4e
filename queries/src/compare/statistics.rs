//! The difference between two groups of runs, and how sure it is.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// Values in ascending order.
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

    /// How many runs to leave out at each end: about a tenth, and with enough runs also a fifth.
    fn cuts(&self) -> [usize; 2] {
        let light = (self.count() + 2) / 10;
        [light, if self.count() < 10 { light } else { self.count() / 5 }]
    }

    /// The mean without `cut` runs at each end, so that a disturbed run decides nothing; the square
    /// of its standard error; and its degrees of freedom (Yuen, 1974).
    fn trimmed(&self, cut: usize) -> (f64, f64, f64) {
        let kept = &self.0[cut..self.count() - cut];
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let winsorized: Vec<f64> = self.0.iter().map(|value| value.clamp(kept[0], kept[kept.len() - 1])).collect();
        let (centre, count) = (mean(&winsorized), kept.len() as f64);
        let squares: f64 = winsorized.iter().map(|value| (value - centre).powi(2)).sum();
        (mean(kept), squares / (count * (count - 1.0)), count - 1.0)
    }
}

/// An interval that misses the true change with the chance `risk`. Each side needs two runs.
pub fn interval(base: &Runs, new: &Runs, risk: f64) -> Option<(f64, f64)> {
    let change = new.median().filter(|_| base.count().min(new.count()) >= 2)? - base.median()?;
    // A light cut is sharper, and a heavy one bears more disturbed runs. With the risk split
    // between them, the change lies in both intervals.
    let mut cuts: Vec<_> = base.cuts().into_iter().zip(new.cuts()).collect();
    cuts.dedup();
    // The medians are what is shown, so the interval must hold their difference too.
    cuts.iter().try_fold((f64::MIN, f64::MAX), |(low, high), &(base_cut, new_cut)| {
        let (from, to) = yuen_interval(base.trimmed(base_cut), new.trimmed(new_cut), risk / cuts.len() as f64)?;
        Some((low.max(from).min(change), high.min(to).max(change)))
    })
}

fn yuen_interval(
    (base_mean, base_square, base_freedom): (f64, f64, f64),
    (new_mean, new_square, new_freedom): (f64, f64, f64),
    risk: f64,
) -> Option<(f64, f64)> {
    let square = base_square + new_square;
    let freedom = square.powi(2) / (base_square.powi(2) / base_freedom + new_square.powi(2) / new_freedom);
    let margin = if square > 0.0 {
        -StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(risk / 2.0) * square.sqrt()
    } else {
        0.0
    };
    Some((new_mean - base_mean - margin, new_mean - base_mean + margin))
}

#[cfg(test)]
mod tests {
    use super::{Runs, interval};

    #[test]
    fn few_runs_give_welchs_interval() {
        // Both variances are 2.5, so the error is 1, with 8 degrees of freedom; tables give t = 2.306.
        let (low, high) =
            interval(&Runs::new(vec![1., 2., 3., 4., 5.]), &Runs::new(vec![15., 14., 13., 12., 11.]), 0.05).unwrap();
        assert!((low - 7.694).abs() < 1e-3 && (high - 12.306).abs() < 1e-3, "{low} {high}");
    }

    #[test]
    fn two_disturbed_runs_in_ten_do_not_hide_a_change() {
        let runs = |shift: f64| Runs::new((1..9).map(f64::from).chain([1e6, 1e6]).map(|value| value + shift).collect());
        assert!(interval(&runs(0.0), &runs(20.0), 0.01).unwrap().0 > 10.0);
    }

    #[test]
    fn one_disturbed_run_in_ten_changes_nothing() {
        let runs = |last: f64| Runs::new((1..10).map(f64::from).chain([last]).collect());
        assert_eq!(interval(&runs(10.0), &runs(1e6), 0.05), interval(&runs(10.0), &runs(10.0), 0.05));
    }
}
