//! Whole traces that many tests start from.

use crate::format::Format;
use crate::machine::Machine;
use crate::random::{RandomMachine, Workload};
use crate::scheduler::reason;
use crate::truth::Truth;
use crate::{ms, us};

/// A trace in which one thread runs for `busy_ms`, with that many samples.
pub fn busy_trace(busy_ms: i64, format: Format) -> Vec<u8> {
    let mut machine = Machine::new(Format { sample_interval_ns: Some(ms(1)), ..format });
    let app = machine.process(100, "app.exe");
    let thread = machine.thread(app, 104);
    machine.run(0, thread);
    machine.at(ms(busy_ms)).wait(thread, reason::USER_REQUEST);
    machine.finish().0
}

/// A dozen threads that take `steps` random steps, and are sampled every 500 µs.
pub fn random_trace(seed: u64, steps: usize, format: Format) -> (Vec<u8>, Truth) {
    let mut random = RandomMachine::new(
        Machine::new(Format { sample_interval_ns: Some(us(500)), ..format }),
        &Workload::small(seed),
    );
    (0..steps).for_each(|_| random.step());
    random.settle().finish()
}

/// One of the many ways in which Windows can record the same events.
pub fn random_format(rng: &mut fastrand::Rng) -> Format {
    Format {
        cpus: rng.u16(1..=6),
        wide: rng.u8(..4) > 0,
        buffer_size: 1024 << rng.u8(..4),
        compressed: rng.bool(),
        start_rundown: rng.u8(..4) > 0,
        wake_ups: rng.u8(..5) > 0,
        compact_switches: rng.u8(..3) == 0,
        deferred_user_stacks: rng.bool(),
        stack_cache: rng.bool().then(|| rng.usize(3..20)),
        os_build: [7601, 9200, 15063, 16299, 19041, 22000, 22621, 26100][rng.usize(..8)],
        begin_ns: if rng.bool() { -us(9000) } else { 0 },
        ..Format::default()
    }
}
