use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::{Error, IngestCause, Result};

/// A file that may hold traces.
pub struct CandidateFile {
    pub path: PathBuf,
    /// Whether it is an error if the file holds no trace. It is if the user named the file, or if its name looks
    /// like a trace's.
    pub must_be_trace: bool,
}

/// Expands a file, folder or pattern into files. Also returns the error to report if none of them holds a trace.
pub fn candidates(input: &Path) -> (Vec<Result<CandidateFile>>, Error) {
    let error = |cause| Error::new(input.display(), cause);
    if xparq_lake::is_url(input) {
        return (Vec::new(), error(IngestCause::UrlAsInput));
    } else if input.is_dir() {
        return (files_under(input).collect(), error(IngestCause::FolderWithoutTrace));
    }
    let pattern = input.to_str().filter(|text| !input.exists() && text.contains(['*', '?', '[']));
    let found = match pattern.map(glob::glob) {
        // Windows shells do not expand patterns, so we do.
        Some(Ok(matches)) => matches
            .flat_map(|matched| match matched {
                Ok(path) => files_under(&path).collect(),
                Err(unreadable) => {
                    vec![Err(Error::new(unreadable.path().display(), std::io::Error::from(unreadable.error().kind())))]
                }
            })
            .collect(),
        Some(Err(_)) | None => vec![Ok(CandidateFile { path: input.to_owned(), must_be_trace: true })],
    };
    (found, error(IngestCause::NoMatch))
}

fn files_under(root: &Path) -> impl Iterator<Item = Result<CandidateFile>> {
    WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_map(move |entry| match entry {
        Ok(entry) if entry.file_type().is_file() => {
            let must_be_trace = xparq_lake::is_named_like_a_trace(&entry.file_name().to_string_lossy());
            Some(Ok(CandidateFile { path: entry.into_path(), must_be_trace }))
        }
        Ok(_) => None,
        Err(failure) if failure.loop_ancestor().is_some() => None,
        Err(failure) => {
            let path = failure.path().unwrap_or(root).to_owned();
            Some(Err(Error::new(path.display(), failure.into_io_error()?)))
        }
    })
}
