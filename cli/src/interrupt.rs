//! Handles Ctrl-C by removing temporary files and unfinished traces, and then exiting at once.

/// This is what a shell reports for a process that SIGINT ended.
const SIGINT_STATUS: i32 = 130;

pub fn install() {
    // A failure to install the handler is harmless: Ctrl-C still ends the process, and the next run cleans the lake.
    let _ = ctrlc::set_handler(|| {
        // Locking standard error keeps other threads from printing errors about the files that are being removed.
        let _stderr_lock = std::io::stderr().lock();
        xparq_engine::abandon();
        std::process::exit(SIGINT_STATUS);
    });
}
