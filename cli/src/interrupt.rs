//! Ctrl-C ends the process at once, after removing what would otherwise be left behind.

/// This is what a shell reports for a process that SIGINT ended.
const STATUS: i32 = 130;

pub fn install() {
    // Without a handler Ctrl-C still ends the process, and the next run cleans the lake.
    let _ = ctrlc::set_handler(|| {
        // Holding standard error keeps other threads from reporting the files that vanish under them.
        let _silence = std::io::stderr().lock();
        xparq_engine::abandon();
        std::process::exit(STATUS);
    });
}
