//! Merges the segments of a chain that a report would only add up, because a chain can have millions.

use foldhash::HashMap;

use super::inputs::{ChainSample, SamplesByThread};
use super::walk::Segment;

/// One row of the result: a segment, and those that were merged into it.
pub struct MergedSegments<'a> {
    pub first: Segment<'a>,
    /// The first segment's place in its chain.
    pub position: usize,
    pub count: i64,
    pub duration_ns: i64,
    pub samples: Vec<&'a ChainSample>,
}

fn samples_in<'a>(segment: &Segment, samples: &'a SamplesByThread) -> &'a [ChainSample] {
    let Some(samples) = samples.get(&segment.interval.thread).filter(|_| segment.state.may_run()) else { return &[] };
    let before = |ns: i64| samples.partition_point(|sample| sample.ts_ns < ns);
    &samples[before(segment.interval.from_ns)..before(segment.interval.until_ns)]
}

/// Gives each of the first `max_single` segments a row, and then one row to each kind of the later ones.
pub fn merge<'a>(
    chain: &'a [Segment<'a>],
    max_single: usize,
    samples: &'a SamplesByThread,
) -> impl Iterator<Item = MergedSegments<'a>> {
    let alone = |(position, segment): (usize, &Segment<'a>)| MergedSegments {
        first: *segment,
        position,
        count: 1,
        duration_ns: segment.interval.until_ns - segment.interval.from_ns,
        samples: samples_in(segment, samples).iter().collect(),
    };
    let mut merged: Vec<MergedSegments> = Vec::new();
    let mut rows_by_kind = HashMap::default();
    for next in chain.iter().enumerate().skip(max_single).map(alone) {
        let Segment { interval, state, switch } = next.first;
        let wait = switch.map(|switch| (&switch.reason, switch.waker, switch.by_dpc, switch.ready_stack, switch.file));
        let index = *rows_by_kind.entry((interval.thread, interval.stack, state, wait)).or_insert(merged.len());
        let Some(row) = merged.get_mut(index) else {
            merged.push(next);
            continue;
        };
        row.count += 1;
        row.duration_ns += next.duration_ns;
        row.first.interval.level = interval.level.min(row.first.interval.level);
        row.samples.extend(next.samples);
    }
    chain.iter().enumerate().take(max_single).map(alone).chain(merged)
}
