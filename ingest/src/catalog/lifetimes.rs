//! Sorts the records about one reused id into lifetimes.

use xparq_etl::kernel::process::Stage;

/// Records about one moment can be this far apart: two loggers' copies of a start or end, or a
/// start and the first event of what started.
const SLACK_NS: i64 = 1_000_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Lifetime {
    pub start_ns: Option<i64>,
    pub end_ns: Option<i64>,
    /// From when the id means this lifetime. It does so until the next one's, even past its end:
    /// a thread's last switch comes after its End record.
    pub owns_from_ns: i64,
    pub first_record_ns: i64,
    pub last_record_ns: i64,
}

impl Lifetime {
    /// A lifetime that no record describes, before all others of its id.
    pub fn inferred(seen_ns: i64) -> Self {
        Self { owns_from_ns: i64::MIN, first_record_ns: seen_ns, last_record_ns: seen_ns, ..Self::default() }
    }

    /// The lifetime that a record begins, after `previous` with the same id.
    pub fn begun_by(stage: Stage, ts_ns: i64, previous: Option<&Self>) -> Self {
        let owns_from_ns = match (stage, previous) {
            (_, None) => i64::MIN,
            (Stage::Start, _) => ts_ns,
            // The start was lost. The id changed hands some time after the last sign of its owner.
            (_, Some(previous)) => previous.end_ns.map_or(ts_ns, |end_ns| ts_ns.min(end_ns + SLACK_NS)),
        };
        let mut lifetime = Self { owns_from_ns, ..Self::inferred(ts_ns) };
        lifetime.note(stage, ts_ns);
        lifetime
    }

    /// Whether a record that looks like this lifetime's can belong to it.
    pub fn accepts(&self, stage: Stage, ts_ns: i64) -> bool {
        match (stage, self.start_ns, self.end_ns) {
            (Stage::Start, _, Some(_)) => false,
            (Stage::Start, Some(start_ns), None) => ts_ns - start_ns < SLACK_NS,
            // A rundown can list what is still being created.
            (Stage::Start, None, None) => ts_ns - self.first_record_ns < 100 * SLACK_NS,
            (Stage::End, _, Some(end_ns)) => ts_ns - end_ns < SLACK_NS,
            _ => true,
        }
    }

    pub fn note(&mut self, stage: Stage, ts_ns: i64) {
        match stage {
            Stage::Start => self.start_ns = self.start_ns.or(Some(ts_ns)),
            Stage::End => self.end_ns = self.end_ns.or(Some(ts_ns)),
            Stage::Alive | Stage::Defunct => {}
        }
        self.last_record_ns = ts_ns;
    }

    /// Whether `ts_ns` lies between its first and its last record.
    pub fn is_recorded_at(&self, ts_ns: i64) -> bool {
        let from_ns = self.first_record_ns - if self.start_ns.is_some() { SLACK_NS } else { 0 };
        (from_ns..=self.last_record_ns).contains(&ts_ns)
    }

    /// Whether something seen at `ts_ns` is too early to concern this lifetime.
    pub fn starts_after(&self, ts_ns: i64) -> bool {
        self.start_ns.is_some() && ts_ns < self.first_record_ns - SLACK_NS
    }

    /// Leaves the time before its start to an inferred lifetime.
    pub fn begin_at_first_record(&mut self) {
        self.owns_from_ns = self.first_record_ns - SLACK_NS;
    }
}

/// Two marks of identity agree, or one is missing.
pub fn can_be_same(a: u64, b: u64) -> bool {
    a == b || a == 0 || b == 0
}
