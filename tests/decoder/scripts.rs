//! The steps that many scripts share.

use xparq_simulator::{Format, Image, Machine, Thread};

pub const APP: u64 = 0x40_0000;
pub const KERNEL: u64 = 0xFFFF_F800_8000_0000;

/// Thread 104 of app.exe runs on CPU 0.
pub fn running(format: Format) -> (Machine, Thread) {
    let mut machine = Machine::new(format);
    let app = machine.process(100, "app.exe");
    machine.image(app, &Image::user("app.exe", APP));
    machine.driver(&Image::driver("ntoskrnl.exe", 0));
    let thread = machine.thread(app, 104);
    machine.run(0, thread);
    (machine, thread)
}

/// Small buffers, of which [`fill`] makes many, so that a script spans chunks.
pub fn in_many_chunks() -> Format {
    Format { buffer_size: 1024, ..Format::default() }
}

pub fn fill(machine: &mut Machine) -> &mut Machine {
    (0..70).for_each(|_| machine.after(100).sample(1));
    machine.after(100)
}

/// A sample at `frames[0]`, whose stack record has just these frames, innermost first.
pub fn sample(machine: &mut Machine, (pid, tid): (u32, u32), frames: &[u64]) {
    machine.log(0, 0x0F2E, 2, machine.fields().pointer(frames[0]).u32(tid).u16(1).u16(0));
    machine.log(0, 0x1820, 2, machine.fields().i64(machine.ticks()).u32(pid).u32(tid).pointers(frames));
}
