//! A CSV file with a row for each trace and a column for each tag, as a spreadsheet saves it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;
use xparq_storage::{ARCHIVE_ENDINGS, Tags, decode_text};

use crate::Observer;
use crate::error::{Cause, Error, InFile, Result};

const FILE_COLUMNS: [&str; 5] = ["file", "path", "filename", "trace", "etl"];
const DELIMITERS: [char; 3] = [',', ';', '\t'];

struct TagRow {
    number: usize,
    tags: Tags,
    is_used: AtomicBool,
}

pub struct TagTable {
    file: PathBuf,
    /// By the file's path or its end, in lower case.
    rows: HashMap<String, TagRow>,
}

fn refuse(file: &Path, reason: String) -> Error {
    Error::new(file.display(), Cause::BadTextFile(reason))
}

/// Excel separates by `;` where the comma is the decimal sign, and may say so in a line of its own.
fn split_delimiter(text: &str) -> (char, &str) {
    let text = text.trim_start_matches(['\r', '\n']);
    let (first, rest) = text.split_once(['\r', '\n']).unwrap_or((text, ""));
    match first.trim_matches('"').strip_prefix("sep=").and_then(|stated| stated.chars().next()) {
        Some(stated) if stated.is_ascii() => (stated, rest),
        _ => {
            let unquoted: String = first.split('"').step_by(2).collect();
            (
                DELIMITERS
                    .into_iter()
                    .rev()
                    .max_by_key(|&candidate| unquoted.matches(candidate).count())
                    .unwrap_or(','),
                text,
            )
        }
    }
}

impl TagTable {
    pub fn read(file: &Path, observer: &dyn Observer) -> Result<Self> {
        let bytes = std::fs::read(file).in_file(file)?;
        let text = match decode_text(&bytes) {
            Some(text) => text,
            None if bytes.contains(&0) => return Err(refuse(file, "is not text; save it as CSV".to_owned())),
            None => {
                observer.warned(&format!("{} is not UTF-8, and is read as Windows-1252", file.display()));
                encoding_rs::WINDOWS_1252.decode(&bytes).0.into_owned()
            }
        };
        let (delimiter, text) = split_delimiter(&text);
        if text.matches('"').count() % 2 == 1 {
            return Err(refuse(file, "has a quotation mark that is not closed".to_owned()));
        }
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(delimiter as u8).has_headers(false).flexible(true).trim(csv::Trim::All);
        let records: Vec<_> = reader
            .from_reader(text.as_bytes())
            .into_records()
            .collect::<Result<_, _>>()
            .map_err(|cause| refuse(file, cause.to_string()))?;
        let mut records = (1..).zip(&records).filter(|(_, record)| record.iter().any(|cell| !cell.is_empty()));
        let keys: Vec<&str> = records.next().map(|(_, header)| header.iter().collect()).unwrap_or_default();
        let position = |name: &&str| keys.iter().position(|key| key.eq_ignore_ascii_case(name));
        let Some(file_column) = FILE_COLUMNS.iter().find_map(position) else {
            return Err(refuse(
                file,
                "needs a first row that names a column `file`, and a column for each tag".to_owned(),
            ));
        };
        if let Some(key) = keys
            .iter()
            .enumerate()
            .find(|(at, key)| key.contains('=') || (!key.is_empty() && keys[..*at].contains(key)))
        {
            return Err(refuse(file, format!("the column '{}' is there twice, or has = in its name", key.1)));
        }
        let mut rows: HashMap<String, TagRow> = HashMap::default();
        for (number, record) in records {
            let mut tags = Tags::new();
            for (column, value) in
                record.iter().enumerate().filter(|(column, value)| *column != file_column && !value.is_empty())
            {
                let key = keys.get(column).filter(|key| !key.is_empty());
                let key =
                    key.ok_or_else(|| refuse(file, format!("row {number} has '{value}' in a column without a name")))?;
                tags.insert((*key).to_owned(), value.to_owned());
            }
            let name =
                record.get(file_column).unwrap_or_default().replace('\\', "/").trim_start_matches("./").to_lowercase();
            if name.is_empty() {
                return Err(refuse(file, format!("row {number} names no file")));
            } else if let Some(other) = rows.get(&name).filter(|other| other.tags != tags) {
                return Err(refuse(file, format!("rows {} and {number} give {name} different tags", other.number)));
            }
            rows.insert(name, TagRow { number, tags, is_used: AtomicBool::new(false) });
        }
        Ok(Self { file: file.to_owned(), rows })
    }

    /// From the row that names the longest end of `path`, with or without the file's endings.
    pub fn tags_of(&self, path: &str) -> Option<Tags> {
        let path = path.to_lowercase();
        let unpacked = ARCHIVE_ENDINGS.iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(&path);
        let forms = [&path, unpacked, unpacked.strip_suffix(".etl").unwrap_or(unpacked)];
        let starts = [0].into_iter().chain(path.match_indices('/').map(|(at, _)| at + 1));
        let mut ends = starts.flat_map(|start| forms.iter().filter_map(move |form| form.get(start..)));
        let row = ends.find_map(|end| self.rows.get(end))?;
        row.is_used.store(true, Ordering::Relaxed);
        Some(row.tags.clone())
    }

    pub fn unused_rows(&self) -> Option<String> {
        let unused: Vec<_> = self.rows.iter().filter(|(_, row)| !row.is_used.load(Ordering::Relaxed)).collect();
        let (name, first) = unused.iter().min_by_key(|(_, row)| row.number)?;
        Some(format!(
            "{}: {} row(s) name no input (first: row {}, {name})",
            self.file.display(),
            unused.len(),
            first.number
        ))
    }
}
