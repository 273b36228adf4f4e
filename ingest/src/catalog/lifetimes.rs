//! Windows reuses pids, tids and addresses. This groups the records about one such id into lifetimes, one for each
//! use.

use xparq_etl::kernel::process::Stage;

/// The most by which two timestamps of the same moment can differ, such as two loggers' copies of a Start record,
/// or a thread's Start record and its first event.
const SLACK_NS: i64 = 1_000_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Lifetime {
    pub start_ns: Option<i64>,
    pub end_ns: Option<i64>,
    /// The time from which the id refers to this lifetime. It does so until the next lifetime takes over, even
    /// after `end_ns`, because a thread's last switch comes after its End record.
    pub owns_from_ns: i64,
    pub first_record_ns: i64,
    pub last_record_ns: i64,
}

impl Lifetime {
    /// Creates a lifetime that no record describes. It precedes all others of its id.
    pub fn inferred(seen_ns: i64) -> Self {
        Self { owns_from_ns: i64::MIN, first_record_ns: seen_ns, last_record_ns: seen_ns, ..Self::default() }
    }

    /// Creates the lifetime that a record begins. `previous` is the preceding lifetime of the same id.
    pub fn begun_by(stage: Stage, ts_ns: i64, previous: Option<&Self>) -> Self {
        let owns_from_ns = match (stage, previous) {
            (_, None) => i64::MIN,
            (Stage::Start, _) => ts_ns,
            // The Start record was lost. Assume that the id was reused soon after the previous lifetime ended or,
            // if that has no end, at this record.
            (_, Some(previous)) => previous.end_ns.map_or(ts_ns, |end_ns| ts_ns.min(end_ns + SLACK_NS)),
        };
        let mut lifetime = Self { owns_from_ns, ..Self::inferred(ts_ns) };
        lifetime.note(stage, ts_ns);
        lifetime
    }

    /// Returns whether a record with this stage and time can belong to this lifetime. The caller checks that the
    /// other fields match.
    pub fn accepts(&self, stage: Stage, ts_ns: i64) -> bool {
        match (stage, self.start_ns, self.end_ns) {
            (Stage::Start, _, Some(_)) => false,
            (Stage::Start, Some(start_ns), None) => ts_ns - start_ns < SLACK_NS,
            // A rundown can list something that is still being created, so its Start record can follow shortly.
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

    /// Returns whether `ts_ns` is between the lifetime's first and last record.
    pub fn is_recorded_at(&self, ts_ns: i64) -> bool {
        let from_ns = self.first_record_ns - if self.start_ns.is_some() { SLACK_NS } else { 0 };
        (from_ns..=self.last_record_ns).contains(&ts_ns)
    }

    /// Returns whether an event at `ts_ns` is too early to belong to this lifetime.
    pub fn starts_after(&self, ts_ns: i64) -> bool {
        self.start_ns.is_some() && ts_ns < self.first_record_ns - SLACK_NS
    }

    /// Makes this lifetime own its id only from its first record, so that an inferred lifetime can precede it.
    pub fn begin_at_first_record(&mut self) {
        self.owns_from_ns = self.first_record_ns - SLACK_NS;
    }
}

/// Returns whether two identifying addresses, such as TEBs, are equal or either is unknown (0).
pub fn can_be_same(a: u64, b: u64) -> bool {
    a == b || a == 0 || b == 0
}
