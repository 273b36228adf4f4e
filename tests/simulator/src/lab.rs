//! Runs of one test in a perf lab, with noise.

use crate::demo::DemoCode;
use crate::format::Format;
use crate::machine::Machine;
use crate::scheduler::reason;
use crate::{ms, us};

/// The functions of the program, and the milliseconds that each takes in a quiet run.
const WORK: [(&str, i64); 6] = [
    ("OnPaint", 400),
    ("SlowJob", 300),
    ("WindowProc", 200),
    ("FinishJob", 100),
    ("WaitForJob", 50),
    ("JobCallback", 20),
];
pub const PLANTED_IN: &str = "stuckui.exe!SlowJob";

/// Returns the trace of a run of about a second, which uses the demo's symbols. `slowdown` multiplies the time of
/// [`PLANTED_IN`].
///
/// Each run is scaled as a whole by normal noise of 1%, and each function by 2% more. One run in 20
/// is disturbed, and takes 20% longer. Eight other processes run for 5 to 50 ms, varying by 20%.
pub fn noisy_run(seed: u64, slowdown: f64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let code = DemoCode::new();
    let is_disturbed = random.u8(..20) == 0;
    let mut noise = |size: f64| 1.0 + size * ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0);
    let start_time = Format::default().start_time + seed as i64 * 600_000_000;
    let mut machine = Machine::new(Format {
        cpus: 1,
        start_time,
        sample_interval_ns: Some(ms(1)),
        keeps_truth: false,
        ..Format::default()
    });
    // Ids differ from run to run, as they do on Windows.
    let pid = 1000 + 400 * (seed % 97) as u32;
    let app = machine.process(pid, "stuckui.exe");
    machine.image(app, &code.images["stuckui.exe"]);
    let mut running = machine.thread(app, pid + 4);
    machine.mark("Start");
    machine.run(0, running);
    let scale = noise(0.01) * if is_disturbed { 1.2 } else { 1.0 };
    for (function, quiet_ms) in WORK {
        let factor = scale * noise(0.02) * if PLANTED_IN.ends_with(function) { slowdown } else { 1.0 };
        machine
            .call(running, &code.stack(&format!("WinMain {function}")))
            .after(us((1e3 * factor * quiet_ms as f64) as i64));
    }
    machine.mark("Done");
    for number in 1..=8 {
        let service = machine.process(pid + 8 * number, &format!("service{number}.exe"));
        let next = machine.thread(service, pid + 8 * number + 4);
        machine.wait_for(std::mem::replace(&mut running, next), reason::USER_REQUEST, next);
        machine.after(us((noise(0.2).max(0.1) * (5e3 + f64::from(number - 1) * 45e3 / 7.0)) as i64));
    }
    machine.wait(running, reason::USER_REQUEST);
    machine.finish().0
}
