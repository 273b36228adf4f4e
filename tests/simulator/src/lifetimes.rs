//! Processes, threads and images: their starts, ends and rundowns.

use std::io::{Seek, Write};

use crate::code::Image;
use crate::fields::Fields;
use crate::handles::{Process, Thread};
use crate::machine::Machine;
use crate::state::{SimulatedProcess, SimulatedThread};

const START: u16 = 1;
const END: u16 = 2;
const DC_START: u16 = 3;
const DC_END: u16 = 4;
const IDLE: Process = Process(0);

impl<W: Write + Seek> Machine<W> {
    /// Adds a process that was already running when the trace began.
    pub fn process(&mut self, pid: u32, name: &str) -> Process {
        self.add_process(pid, name, 0, DC_START)
    }

    pub fn start_process(&mut self, parent: Process, pid: u32, name: &str) -> Process {
        self.add_process(pid, name, self.processes[parent.0].pid, START)
    }

    pub fn end_process(&mut self, process: Process, exit_status: u32) {
        self.processes[process.0].is_alive = false;
        self.log_process(process, END, exit_status);
    }

    /// Adds a thread that already existed when the trace began.
    pub fn thread(&mut self, process: Process, tid: u32) -> Thread {
        self.add_thread(process, tid, DC_START)
    }

    pub fn start_thread(&mut self, process: Process, tid: u32) -> Thread {
        self.add_thread(process, tid, START)
    }

    pub fn name_thread(&mut self, thread: Thread, name: &str) {
        let (pid, tid) = self.ids(Some(thread));
        self.threads[thread.0].name = name.to_owned();
        self.log(0, 0x0548, 2, self.fields().u32(pid).u32(tid).wide_text(name));
    }

    /// Logs the thread's End record. The thread keeps its CPU until [`Self::wait`] is called or another thread runs
    /// there.
    pub fn end_thread(&mut self, thread: Thread) {
        self.finish_walk(thread);
        self.threads[thread.0].is_alive = false;
        self.log_thread(thread, END);
    }

    /// Adds an image that was loaded before the trace began.
    pub fn image(&mut self, process: Process, image: &Image) {
        self.add_image(process, image, DC_START);
    }

    pub fn driver(&mut self, image: &Image) {
        self.image(IDLE, image);
    }

    pub fn load(&mut self, process: Process, image: &Image) {
        self.add_image(process, image, START);
    }

    pub fn unload(&mut self, process: Process, image: &Image) {
        self.processes[process.0].images.retain(|loaded| loaded.base != image.base);
        self.log_image(process, image, END);
    }

    fn add_process(&mut self, pid: u32, name: &str, parent_pid: u32, opcode: u16) -> Process {
        self.processes.push(SimulatedProcess {
            pid,
            parent_pid,
            name: name.to_owned(),
            images: Vec::new(),
            is_alive: true,
        });
        let process = Process(self.processes.len() - 1);
        self.log_process(process, opcode, 259);
        process
    }

    fn add_thread(&mut self, process: Process, tid: u32, opcode: u16) -> Thread {
        self.threads.push(SimulatedThread { process: process.0, tid, is_alive: true, ..SimulatedThread::default() });
        let thread = Thread(self.threads.len() - 1);
        self.log_thread(thread, opcode);
        thread
    }

    fn add_image(&mut self, process: Process, image: &Image, opcode: u16) {
        self.processes[process.0].images.push(image.clone());
        self.log_image(process, image, opcode);
    }

    fn log_lifetime(&mut self, hook: u16, version: u8, payload: Fields) {
        if hook & 0xFF != DC_START || self.format.start_rundown {
            self.log(0, hook, version, payload);
        }
    }

    fn log_process(&mut self, process: Process, opcode: u16, exit_status: u32) {
        let SimulatedProcess { pid, parent_pid, name, .. } = &self.processes[process.0];
        let object = 0xFFFF_A000_8000_0000 + 0x1000 * process.0 as u64;
        let ids =
            self.fields().pointer(object).u32(*pid).u32(*parent_pid).u32(1).u32(exit_status).pointer(0x18_7000).u32(0);
        let local_system = ids.pointers(&[object + 8, 0]).raw(&[1, 1, 0, 0, 0, 0, 0, 5]).u32(18);
        let command_line = if *pid == 0 { String::new() } else { format!("{name} /simulated") };
        self.log_lifetime(0x0300 | opcode, 4, local_system.narrow_text(name).wide_text(&command_line).zeros(4));
    }

    fn log_thread(&mut self, thread: Thread, opcode: u16) {
        let (pid, tid) = self.ids(Some(thread));
        let teb = 0x7000_0000 + 0x2000 * thread.0 as u64;
        let payload = self.fields().u32(pid).u32(tid).pointers(&[0, 0, 0, 0, 0xFF, 0, teb]).u32(0).raw(&[8, 5, 2, 0]);
        self.log_lifetime(0x0500 | opcode, 3, payload.wide_text(&self.threads[thread.0].name));
    }

    fn log_image(&mut self, process: Process, image: &Image, opcode: u16) {
        let pid = self.processes[process.0].pid;
        if let Some((guid, age)) = image.pdb {
            let pdb_name =
                format!(r"C:\build\{}.pdb", image.name.rsplit_once('.').map_or(&*image.name, |(stem, _)| stem));
            let identity = self.fields().pointer(image.base).u32(pid).guid(guid).u32(age).narrow_text(&pdb_name);
            self.log_classic(0, 0xb3e675d7_2554_4f18_830b_2762732560de, 36, 2, identity);
        }
        let folder = if image.is_driver() { r"Windows\System32" } else { "Apps" };
        let payload =
            self.fields().pointers(&[image.base, image.size]).u32(pid).zeros(12).pointer(image.base).zeros(16);
        let hook = if opcode == START { 0x030A } else { 0x1400 | opcode };
        self.log_lifetime(hook, 3, payload.wide_text(&format!(r"\Device\HarddiskVolume2\{folder}\{}", image.name)));
    }

    pub(crate) fn log_final_rundown(&mut self) {
        for index in 0..self.threads.len() {
            if self.threads[index].is_alive {
                self.log_thread(Thread(index), DC_END);
            }
        }
        for process in (0..self.processes.len()).map(Process) {
            if self.processes[process.0].is_alive {
                self.log_process(process, DC_END, 259);
                self.processes[process.0]
                    .images
                    .clone()
                    .iter()
                    .for_each(|image| self.log_image(process, image, DC_END));
            }
        }
    }
}
