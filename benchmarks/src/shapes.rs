//! Traces of the shapes that labs produce, each of which strains one part of xparq.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fastrand::Rng;
use xparq_simulator::{Event, Format, Frame, Image, Interrupt, Machine, Stack, Thread, ms, reason, us};

use crate::inputs::create_once;

type FileMachine = Machine<BufWriter<File>>;

const CLR: u128 = 0xe13c0d23_ccbc_4e12_931b_d9cc2eee27e4;
const METHOD_LOAD: u16 = 143;
const METHOD_UNLOAD: u16 = 144;
const VIRTUAL_ALLOC: u16 = 0x0262;
const MEM_COMMIT: u32 = 0x1000;

/// A script for the simulator, whose size is given by one number.
#[derive(Clone, Copy)]
pub struct Shape {
    pub name: &'static str,
    cpus: u16,
    buffer_size: usize,
    script: fn(&mut FileMachine, u32),
}

pub const BUILD: Shape = Shape { name: "build", cpus: 16, buffer_size: 1 << 16, script: build };
pub const CPUS_256: Shape = Shape { name: "cpus256", cpus: 256, buffer_size: 1 << 20, script: many_cpus };
pub const STACKS: Shape = Shape { name: "stacks", cpus: 16, buffer_size: 1 << 16, script: distinct_stacks };
pub const PING_PONG: Shape = Shape { name: "pingpong", cpus: 2, buffer_size: 1 << 16, script: ping_pong };
pub const CROWDED: Shape = Shape { name: "crowded", cpus: 4, buffer_size: 1 << 16, script: crowded };
pub const JIT_CHURN: Shape = Shape { name: "jitchurn", cpus: 1, buffer_size: 1 << 16, script: jit_churn };
pub const ARENA: Shape = Shape { name: "arena", cpus: 1, buffer_size: 1 << 16, script: arena };

impl Shape {
    pub fn trace(&self, work: &Path, size: u32) -> Result<PathBuf> {
        create_once(work.join(format!("{}-{size}.etl", self.name)), |path| {
            let Self { cpus, buffer_size, .. } = *self;
            let format = Format { cpus, buffer_size, keeps_truth: false, ..Format::default() };
            let mut machine = Machine::writing_to(format, BufWriter::new(File::create(path)?));
            (self.script)(&mut machine, size);
            machine.stop();
            Ok(())
        })
    }
}

fn app_image() -> Image {
    Image::user("app.exe", 1 << 24)
}

/// Adds threads that are dealt out evenly to long-lived processes of one program.
fn app_threads(machine: &mut FileMachine, processes: u32, threads: u32) -> Vec<Thread> {
    let processes: Vec<_> =
        (0..processes).map(|number| machine.process(100 + 4 * number, &format!("app{number}.exe"))).collect();
    processes.iter().for_each(|&process| machine.image(process, &app_image()));
    (0..threads)
        .zip(processes.iter().cycle())
        .map(|(number, &process)| machine.thread(process, 1000 + 4 * number))
        .collect()
}

/// Returns `count` lists of `depth` frames, from 4,096 places in each of `images`.
fn random_frames(random: &mut Rng, images: &[Image], count: usize, depth: usize) -> Vec<Vec<Frame>> {
    let mut frame = |_| images[random.usize(..images.len())].at(16 * random.u64(..4096));
    (0..count).map(|_| (0..depth).map(&mut frame).collect()).collect()
}

fn random_stacks(random: &mut Rng, images: &[Image], count: usize) -> Vec<Stack> {
    random_frames(random, images, count, 20).iter().map(|frames| Stack::of(frames)).collect()
}

fn pick<'a, T>(random: &mut Rng, items: &'a [T]) -> &'a T {
    &items[random.usize(..items.len())]
}

/// A software build: short processes with 10 threads and 50 images each, whose pids and tids are reused.
fn build(machine: &mut FileMachine, compilers: u32) {
    let random = &mut Rng::with_seed(1);
    let images: Vec<_> = (1..=50).map(|number| Image::user(&format!("library{number}.dll"), number << 24)).collect();
    let stacks = random_stacks(random, &images, 2000);
    let ninja = machine.process(8, "ninja.exe");
    for number in 0..compilers {
        let cpu = (number % 16) as u16;
        let compiler = machine.start_process(ninja, 100 + 4 * (number % 500), "cl.exe");
        images.iter().for_each(|image| machine.load(compiler, image));
        for index in 0..10 {
            let thread = machine.after(us(1)).start_thread(compiler, 10_000 + 4 * ((10 * number + index) % 3000));
            for is_last in [false, true] {
                machine.wake_from_dpc(cpu, thread, &Stack::default());
                machine.after(us(1)).call(thread, pick(random, &stacks)).run(cpu, thread);
                machine.after(us(500)).call(thread, pick(random, &stacks)).sample(cpu);
                if is_last {
                    machine.after(us(1)).end_thread(thread);
                }
                machine.after(us(500)).wait(thread, reason::USER_REQUEST);
                machine.after(us(500));
            }
        }
        images.iter().for_each(|image| machine.unload(compiler, image));
        machine.after(us(1)).end_process(compiler, 0);
    }
}

/// A large server: 4,000 threads wake each other on 256 CPUs, each of which takes seconds to fill a buffer.
fn many_cpus(machine: &mut FileMachine, switches: u32) {
    let random = &mut Rng::with_seed(1);
    let stacks = random_stacks(random, &[app_image()], 500);
    let dpc = Image::driver("ntoskrnl.exe", 0).at(0x1000);
    let mut waiting = app_threads(machine, 100, 4000);
    for number in 0..switches {
        let cpu = random.u16(..256);
        let new = waiting.swap_remove(random.usize(..waiting.len()));
        machine.after(100 * random.i64(1..=40)).wake_from_dpc(random.u16(..256), new, &Stack::default());
        machine.after(200).call(new, pick(random, &stacks));
        match machine.running_on(cpu) {
            Some(old) => {
                machine.wait_for(old, reason::USER_REQUEST, new);
                waiting.push(old);
            }
            None => machine.run(cpu, new),
        }
        if number % 3 == 0 {
            machine.after(100).sample(cpu);
            machine.after(100).interrupt(cpu, Interrupt::Dpc, &dpc);
            machine.after(100).end_interrupt(cpu);
        }
    }
}

/// Each sample has a stack of its own: 40 frames, of which the outer 30 are shared with many others.
fn distinct_stacks(machine: &mut FileMachine, samples: u32) {
    let random = &mut Rng::with_seed(1);
    let roots = random_frames(random, &[app_image()], 300, 30);
    let middles = random_frames(random, &[app_image()], 20_000, 5);
    let threads = app_threads(machine, 20, 400);
    let app = app_image();
    for number in 0..samples {
        let cpu = (number % 16) as u16;
        // Each thread keeps to one CPU, so it is never running elsewhere.
        let thread = threads[usize::from(cpu) + 16 * random.usize(..25)];
        if machine.running_on(cpu) != Some(thread) {
            machine.call(thread, &Stack::default()).run(cpu, thread);
        }
        let leaf = [app.at(4 * random.u64(..1 << 16))];
        let frames = [pick(random, &roots), pick(random, &middles), &pick(random, &middles)[..4], &leaf].concat();
        machine.after(62_500).call(thread, &Stack::of(&frames)).sample(cpu);
    }
}

/// One thread waits for the whole trace, while its waker and a third thread wake each other.
fn ping_pong(machine: &mut FileMachine, wake_ups: u32) {
    let stack = &random_stacks(&mut Rng::with_seed(1), &[app_image()], 1)[0];
    let threads = app_threads(machine, 1, 3);
    let (waiter, mut running, mut asleep) = (threads[0], threads[1], threads[2]);
    machine.run(0, waiter);
    machine.after(us(1)).wait(waiter, reason::USER_REQUEST);
    machine.after(us(1)).call(asleep, stack).call(running, stack).run(1, running);
    for _ in 0..wake_ups {
        machine.after(us(20)).wake(running, asleep);
        machine.after(500).wait_for(running, reason::USER_REQUEST, asleep);
        (running, asleep) = (asleep, running);
    }
    machine.after(us(5)).wake(running, waiter);
    machine.after(us(1)).run(0, waiter);
}

/// 2,000 runnable threads take turns on 4 CPUs.
fn crowded(machine: &mut FileMachine, switches: u32) {
    let mut random = Rng::with_seed(1);
    let mut queue = app_threads(machine, 100, 2000);
    for cpu in (0..4).cycle().take(switches as usize) {
        let new = queue.remove(random.usize(..100));
        queue.extend(machine.running_on(cpu));
        machine.after(us(50)).run(cpu, new);
    }
}

/// Dynamic methods of varying sizes come and go at 50 addresses, and each is sampled once.
fn jit_churn(machine: &mut FileMachine, methods: u32) {
    let mut random = Rng::with_seed(1);
    let thread = app_threads(machine, 1, 1)[0];
    machine.run(0, thread);
    let address_of = |slot: u32| (1 << 36) + 8192 * u64::from(slot);
    let mut loaded = vec![None; 50];
    for number in 0..methods {
        let slot = number % 50;
        let method = machine.fields().u64(number.into()).u64(1).u64(address_of(slot)).u32(random.u32(64..4000));
        let method =
            method.u32(number).u32(8).wide_text("Shop.Cart").wide_text(&format!("Method{number}")).wide_text("void ()");
        if let Some(old) = loaded[slot as usize].replace(method.clone()) {
            machine.after(us(1)).event(thread, &Event::of(CLR, METHOD_UNLOAD), old);
        }
        machine.after(us(1)).event(thread, &Event::of(CLR, METHOD_LOAD), method);
        let callers = (0..10).map(|_| address_of(random.u32(..50.min(number + 1))) + 20);
        let frames: Vec<_> = callers.chain([address_of(slot) + 10]).map(Frame::outside).collect();
        machine.after(us(250)).call(thread, &Stack::of(&frames)).sample(0);
    }
}

/// An arena grows by one page at a time, and is committed from its start each time.
fn arena(machine: &mut FileMachine, pages: u32) {
    let random = &mut Rng::with_seed(1);
    let stacks = random_stacks(random, &[app_image()], 500);
    let thread = app_threads(machine, 1, 1)[0];
    machine.run(0, thread);
    for size in (1..=pages).map(|page| 4096 * u64::from(page)) {
        let commit = machine.fields().pointers(&[1 << 32, size]).u32(100).u32(MEM_COMMIT);
        machine.after(us(10)).call(thread, pick(random, &stacks)).log_with_stack(thread, VIRTUAL_ALLOC, 2, commit);
    }
}

/// Returns run number `number` of a nightly lab: 200 samples and 400 switches of five processes, between two marks.
pub fn small_run(number: u32) -> Vec<u8> {
    let mut random = Rng::with_seed(number.into());
    let usual = Format::default();
    let mut machine =
        Machine::new(Format { cpus: 1, start_time: usual.start_time + i64::from(number) * 1_000_000_000, ..usual });
    let app = app_image();
    let mut start = |number: u32| {
        let process = machine.process(100 + 4 * number, &format!("app{number}.exe"));
        machine.image(process, &app);
        machine.thread(process, 1000 + 4 * number)
    };
    let threads: Vec<_> = (0..5).map(&mut start).collect();
    machine.mark("begin");
    for _ in 0..200 {
        let thread = *pick(&mut random, &threads);
        let stack = Stack::of(&[app.at(8192), app.at(4096), app.at(16 * random.u64(..100))]);
        machine.after(us(100)).call(thread, &stack).run(0, thread);
        machine.after(us(1)).sample(0);
        machine.after(us(899)).wait(thread, reason::USER_REQUEST);
    }
    machine.after(ms(1)).mark("done");
    machine.finish().0
}
