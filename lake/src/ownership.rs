//! Tells the files that xparq wrote in a trace's folder from those that a user put there.

use parquet::file::metadata::ParquetMetaDataReader;
use xparq_schema::{FORMAT_VERSION_KEY, TRACES};

use crate::error::{Cause, LakeResultExt, Result};
use crate::folder::Folder;
use crate::names::PREVIOUS_TRACES_FILE;
use crate::panics::catch_panic;

/// Whether xparq gives this name to a file in a trace's folder.
pub fn is_own_file(name: &str) -> bool {
    let hash = name.strip_prefix("manifest-").and_then(|rest| rest.strip_suffix(".xml"));
    name == PREVIOUS_TRACES_FILE
        || name.strip_suffix(".parquet").and_then(xparq_schema::table).is_some()
        || hash.is_some_and(|hash| hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Returns xparq's files in the folder, and whether the folder holds anything else. `traces.parquet` comes first,
/// because deleting it hides the trace.
pub fn own_files(trace: &Folder) -> Result<(Vec<String>, bool)> {
    // A damaged `traces.parquet` is assumed to be xparq's. An intact one without the format version key is a user's
    // export.
    let is_export = |bytes| {
        let metadata = catch_panic(|| ParquetMetaDataReader::new().parse_and_finish(&bytes)).and_then(Result::ok);
        metadata.is_some_and(|metadata| {
            !metadata
                .file_metadata()
                .key_value_metadata()
                .into_iter()
                .flatten()
                .any(|entry| entry.key == FORMAT_VERSION_KEY)
        })
    };
    if trace.read(&TRACES.file_name())?.is_some_and(is_export) {
        return Err(Cause::ForeignFolder).in_file(&trace.path);
    }
    let is_own = |name: &String| is_own_file(name) && (trace.remote.is_some() || !trace.file(name).is_dir());
    let (mut own, foreign): (Vec<String>, Vec<String>) = trace.entries()?.into_iter().partition(is_own);
    if own.is_empty() {
        return Err(Cause::Removed).in_file(&trace.path);
    }
    own.sort_by_key(|name| *name != TRACES.file_name());
    Ok((own, !foreign.is_empty()))
}
