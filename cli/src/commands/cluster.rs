use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::{Args, Subcommand};
use xparq_engine::Scratch;

use crate::exit::{UsageError, note};

/// Start a scheduler or an executor for --cluster
#[derive(Subcommand)]
#[command(after_help = "Example:\n  xparq cluster scheduler --listen 127.0.0.1:50050")]
pub enum ClusterRole {
    /// Plan queries, and hand their parts to the executors
    #[command(after_help = "Example:\n  xparq cluster scheduler --listen 127.0.0.1:50050")]
    Scheduler {
        /// The address to listen on; there is no authentication, so choose one that only your own machines can reach
        #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:50050")]
        listen: SocketAddr,
        #[command(flatten)]
        name: HostName,
    },
    /// Run the parts of queries
    #[command(after_help = "Example:\n  xparq cluster executor df://127.0.0.1:50050 --listen 127.0.0.1:50051")]
    Executor {
        /// The scheduler's URL, as in df://host:50050
        scheduler: String,
        /// The address to listen on; the executor uses this port and the next one
        #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:50051")]
        listen: SocketAddr,
        #[command(flatten)]
        name: HostName,
        /// The folder for intermediate results
        #[arg(long, value_name = "DIR")]
        temp_dir: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct HostName {
    /// The name under which the other machines reach this one [default: the address of --listen]
    #[arg(long)]
    host: Option<String>,
}

impl HostName {
    fn or_address(&self, listen: SocketAddr) -> anyhow::Result<String> {
        if self.host.is_none() && listen.ip().is_unspecified() {
            bail!(UsageError(format!("the other machines cannot reach {}; give --host", listen.ip())));
        }
        note(format_args!("listening on {listen}"));
        Ok(self.host.clone().unwrap_or_else(|| listen.ip().to_string()))
    }
}

/// A logger that prints Ballista's warnings, because Ballista reports failed tasks and lost executors only in its log.
struct WarningLog;

impl log::Log for WarningLog {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        // Ballista also warns about stage metrics for many queries that are fine, so those warnings are dropped.
        if !record.args().to_string().contains("stage metrics") {
            crate::exit::warn(record.args());
        }
    }

    fn flush(&self) {}
}

pub fn run(role: &ClusterRole) -> anyhow::Result<()> {
    if log::set_logger(&WarningLog).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
    match role {
        ClusterRole::Scheduler { listen, name } => {
            Ok(xparq_engine::run_scheduler(*listen, &name.or_address(*listen)?)?)
        }
        ClusterRole::Executor { scheduler, listen, name, temp_dir } => {
            let parent = temp_dir.clone().unwrap_or_else(std::env::temp_dir);
            let folder = std::fs::create_dir_all(&parent)
                .and_then(|()| tempfile::Builder::new().prefix("xparq-").tempdir_in(&parent))
                .with_context(|| parent.display().to_string())?;
            let _scratch = Scratch::of(folder.path());
            Ok(xparq_engine::run_executor(scheduler, *listen, &name.or_address(*listen)?, folder.path())?)
        }
    }
}
