//! The other programs that some tests need. `.ci/install-tools` installs them, and XPARQ_TOOLS names their folder.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::harness::{Bench, Outcome, folder_named_by, repository};

pub struct Tools(pub PathBuf);

pub fn tools() -> Tools {
    Tools(folder_named_by("XPARQ_TOOLS"))
}

impl Tools {
    /// One of those in the folder, or else one on the PATH, run in the bench's folder.
    pub fn command(&self, bench: &Bench, program: &str) -> Command {
        let installed = ["bin", "python/bin", "conda/bin"]
            .iter()
            .map(|folder| self.0.join(folder).join(program))
            .find(|path| path.exists());
        let mut command = Command::new(installed.unwrap_or(program.into()));
        command.current_dir(bench.path("")).env("NODE_PATH", self.0.join("browser/node_modules"));
        command
    }

    /// The words of `line` are the program and its arguments. Gives its output.
    #[track_caller]
    pub fn run(&self, bench: &Bench, line: &str) -> String {
        let (program, arguments) = line.split_once(' ').unwrap();
        Outcome::of(self.command(bench, program).args(arguments.split_whitespace())).succeeded().stdout
    }

    /// Runs a script of `tests/outside`, and reads what it prints as JSON.
    #[track_caller]
    pub fn script(&self, bench: &Bench, name: &str, arguments: &[&str]) -> serde_json::Value {
        let mut command = self.command(bench, if name.ends_with(".py") { "python" } else { "node" });
        let printed =
            Outcome::of(command.arg(repository().join("tests/outside").join(name)).args(arguments)).succeeded().stdout;
        serde_json::from_str(&printed).unwrap()
    }
}

/// The first of `count` ports in a row that are free on loopback, below those that the system hands out.
pub fn free_ports(count: u16) -> u16 {
    let is_free = |first: &u16| (*first..first + count).all(|port| TcpListener::bind(("127.0.0.1", port)).is_ok());
    std::iter::repeat_with(|| fastrand::u16(15_000..32_000)).find(is_free).unwrap()
}

/// Asks until the answer is yes.
#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(180), "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// A process that ends with the test.
pub struct Server(Child);

impl Server {
    pub fn start(command: &mut Command, port: u16) -> Self {
        let mut server = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        wait_until("the server listens", || {
            assert!(server.0.try_wait().unwrap().is_none(), "{command:?} has ended");
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
