//! The traces of `xparq demo`.

use std::collections::HashMap;

use crate::code::{Frame, Image, Stack};
use crate::devices::Operation;
use crate::format::Format;
use crate::handles::{Process, Thread};
use crate::machine::Machine;
use crate::scheduler::reason;
use crate::state::Interrupt;
use crate::{ms, us};

/// Returns the name and bytes of each demo trace.
pub fn traces() -> [(&'static str, Vec<u8>); 3] {
    [("stuck-ui.etl", stuck_ui()), ("primes-slow.etl", primes(1, 9)), ("primes-fast.etl", primes(2, 1))]
}

/// The images and functions that `demo/build-pdbs.sh` built.
pub(crate) struct DemoCode {
    pub images: HashMap<&'static str, Image>,
    functions: HashMap<&'static str, Frame>,
}

impl DemoCode {
    pub fn new() -> Self {
        let mut code = Self { images: HashMap::new(), functions: HashMap::new() };
        let mut current = "";
        for line in include_str!("../demo/symbols.txt").lines() {
            let number = |text: &str| text.parse::<u64>().unwrap();
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["image", name, size, guid, age] => {
                    let base = 0x1000_0000 * code.images.len() as u64;
                    let place = if name == "ntoskrnl.exe" { Image::driver(name, 0) } else { Image::user(name, base) };
                    let pdb = Some((u128::from_str_radix(guid, 16).unwrap(), number(age) as u32));
                    code.images.insert(name, Image { size: number(size), pdb, ..place });
                    current = name;
                }
                ["function", name, rva, size] => {
                    _ = code.functions.insert(name, code.images[current].at(number(rva) + number(size) / 2))
                }
                _ => panic!("symbols.txt has the line {line}"),
            }
        }
        code
    }

    /// Returns the stack of the functions in `names`, which are separated by spaces and start at the root.
    pub fn stack(&self, names: &str) -> Stack {
        Stack::of(&names.split_whitespace().map(|name| self.functions[name].clone()).collect::<Vec<_>>())
    }

    fn machine(&self, minutes_later: i64) -> (Machine, Process) {
        let start_time = Format::default().start_time + minutes_later * 600_000_000;
        let format = Format {
            start_time,
            compressed: true,
            buffer_size: 1 << 16,
            sample_interval_ns: Some(ms(1)),
            ..Format::default()
        };
        let mut machine = Machine::new(format);
        machine.driver(&self.images["ntoskrnl.exe"]);
        machine.idle_stack = self.stack("KiIdleLoop");
        machine.mark("Simulated by xparq");
        let shell = machine.process(2000, "explorer.exe");
        (machine, shell)
    }

    /// Runs a DPC that lasts 20 us and wakes the thread `woken`.
    fn dpc_wakes(&self, machine: &mut Machine, cpu: u16, kind: Interrupt, routine: &str, woken: Thread) {
        machine.interrupt(cpu, kind, &self.functions[routine]);
        machine.after(us(10)).wake_from_dpc(
            cpu,
            woken,
            &self.stack(&format!("KiIdleLoop KiRetireDpcList {routine} KiReadyThread")),
        );
        machine.after(us(10)).end_interrupt(cpu);
    }
}

/// A button's handler posts a job and waits for it. The job sleeps for 5 s.
fn stuck_ui() -> Vec<u8> {
    let code = DemoCode::new();
    let (mut machine, shell) = code.machine(0);
    let app = machine.at(ms(1)).start_process(shell, 4200, "stuckui.exe");
    ["stuckui.exe", "ntdll.dll"].iter().for_each(|name| machine.load(app, &code.images[name]));
    let ui = machine.start_thread(app, 4204);
    let worker = machine.start_thread(app, 4208);
    machine.name_thread(ui, "UI");
    machine.name_thread(worker, "Pool worker");
    let in_ui = |calls: &str| code.stack(&format!("RtlUserThreadStart WinMain WindowProc {calls}"));
    let in_pool = |calls: &str| code.stack(&format!("RtlUserThreadStart TppWorkerThread {calls}"));
    let awaiting_work = in_pool(
        "ZwWaitForWorkViaWorkerFactory KiSystemServiceCopyEnd NtWaitForWorkViaWorkerFactory KeRemoveQueueEx KiSwapContext",
    );

    machine.at(ms(2)).call(ui, &in_ui("OnPaint")).run(0, ui);
    machine.call(worker, &in_pool("")).run(1, worker);
    machine.at(ms(3)).call(worker, &awaiting_work).wait(worker, reason::WR_QUEUE);

    machine.at(ms(200)).mark("Click");
    machine
        .call(ui, &in_ui("OnButtonClick TpPostWork KiSystemServiceCopyEnd NtReleaseWorkerFactoryWorker KiReadyThread"));
    machine.after(us(100)).wake(ui, worker);
    machine.after(us(50)).run(1, worker);
    machine.call(ui, &in_ui("OnButtonClick WaitForJob ZwWaitForSingleObject KiSystemServiceCopyEnd NtWaitForSingleObject KeWaitForSingleObject KiSwapContext"));
    machine.after(us(50)).wait(ui, reason::USER_REQUEST);
    machine.call(worker, &in_pool("JobCallback SlowJob ZwDelayExecution KiSystemServiceCopyEnd NtDelayExecution KeDelayExecutionThread KiSwapContext"));
    machine.after(us(50)).wait(worker, reason::DELAY_EXECUTION);

    code.dpc_wakes(machine.after(ms(5000) - us(10)), 1, Interrupt::TimerDpc, "KiTimerExpiration", worker);
    machine.after(us(20)).run(1, worker);
    machine.call(
        worker,
        &in_pool("JobCallback FinishJob ZwSetEvent KiSystemServiceCopyEnd NtSetEvent KeSetEvent KiReadyThread"),
    );
    machine.after(us(120)).wake(worker, ui);
    machine.after(us(40)).run(0, ui);
    machine.call(ui, &in_ui("OnPaint")).mark("Responsive");
    machine.after(us(40)).call(worker, &awaiting_work).wait(worker, reason::WR_QUEUE);

    machine.at(ms(5400)).end_thread(ui);
    machine.after(us(100)).wait(ui, reason::EXECUTIVE);
    machine.at(ms(5401));
    machine.finish().0
}

/// Each of 100 rounds spends `testing_ms` in IsPrime and 2 ms in printf, and writes its output.
fn primes(minutes_later: i64, testing_ms: i64) -> Vec<u8> {
    let code = DemoCode::new();
    let (mut machine, shell) = code.machine(minutes_later);
    let app = machine.at(ms(5)).start_process(shell, 5100, "primes.exe");
    ["primes.exe", "ucrtbase.dll", "ntdll.dll"].iter().for_each(|name| machine.load(app, &code.images[name]));
    let main = machine.start_thread(app, 5104);
    let in_main = |calls: &str| code.stack(&format!("RtlUserThreadStart main PrintPrimes {calls}"));

    machine.at(ms(10)).mark("Start");
    machine.call(main, &in_main("")).run(0, main);
    for round in 0..100 {
        machine.call(main, &in_main("IsPrime")).after(ms(testing_ms));
        machine.call(main, &in_main("printf")).after(ms(2));
        machine.call(
            main,
            &in_main(
                "printf write_text ZwWriteFile KiSystemServiceCopyEnd NtWriteFile KeWaitForSingleObject KiSwapContext",
            ),
        );
        let io = machine.issue(main, Operation::Write, 0, r"C:\demo\primes.txt", 4096 * round, 4096);
        machine.wait(main, reason::EXECUTIVE);
        machine.after(us(940)).interrupt(1, Interrupt::Isr, &code.functions["KiInterruptDispatch"]);
        machine.after(us(5)).end_interrupt(1);
        machine.after(us(5)).complete(1, io);
        code.dpc_wakes(&mut machine, 1, Interrupt::Dpc, "IopfCompleteRequest", main);
        machine.after(us(30)).run(0, main);
    }
    machine.mark("Done");
    machine.end_thread(main);
    machine.end_process(app, 0);
    machine.after(us(100)).wait(main, reason::EXECUTIVE);
    machine.after(us(9900));
    machine.finish().0
}
