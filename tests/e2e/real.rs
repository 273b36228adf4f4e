//! The real traces, which are not part of the project: XPARQ_TRACES names their folder.

use std::path::PathBuf;
use std::sync::OnceLock;

use serde_json::Value;

use crate::harness::{Outcome, arrays, folder_named_by, run_in};

pub fn traces_folder() -> PathBuf {
    folder_named_by("XPARQ_TRACES")
}

/// One lake of all of them, shared by the tests.
pub struct RealLake {
    pub traces: PathBuf,
    pub lake: PathBuf,
}

pub fn real_lake() -> &'static RealLake {
    static LAKE: OnceLock<RealLake> = OnceLock::new();
    let traces = traces_folder();
    LAKE.get_or_init(|| {
        let lake = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("real-lake");
        let _ = std::fs::remove_dir_all(&lake);
        run_in(&traces, &["ingest", ".", "--lake", lake.to_str().unwrap()]).succeeded();
        RealLake { traces, lake }
    })
}

impl RealLake {
    pub fn expected(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.traces.join("expected").join(name)).unwrap()).into_owned()
    }

    /// SOURCE is `.`.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Outcome {
        run_in(&self.lake, arguments).succeeded()
    }

    #[track_caller]
    pub fn objects(&self, trace: &str, query: &str) -> Vec<Value> {
        self.run(&["sql", ".", query, "--trace", trace, "--format", "json"]).objects()
    }

    #[track_caller]
    pub fn sql(&self, trace: &str, query: &str) -> Value {
        arrays(&self.objects(trace, query))
    }

    #[track_caller]
    pub fn report(&self, trace: &str, name: &str, flags: &str) -> Vec<Value> {
        let arguments = ["report", name, ".", "--trace", trace, "--format", "json"];
        self.run(&arguments.into_iter().chain(flags.split_whitespace()).collect::<Vec<_>>()).objects()
    }
}
