//! A CSV file with a row for each trace and a column for each tag, as a spreadsheet saves it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::{HashMap, HashSet};
use xparq_lake::{ARCHIVE_EXTENSIONS, Tags, Warning, WarningKind, decode_text};

use crate::error::{Error, IngestCause, Result, WithFilePath};
use crate::outcome::Observer;

const FILE_COLUMNS: [&str; 5] = ["file", "path", "filename", "trace", "etl"];
const DELIMITERS: [char; 3] = [',', ';', '\t'];

struct TagRow {
    number: usize,
    tags: Tags,
    is_used: AtomicBool,
}

pub struct TagTable {
    file: PathBuf,
    /// The rows, keyed by the path or path suffix that they name, in lower case.
    rows: HashMap<String, TagRow>,
    /// Maps the path of each input that has been moved to the old path that its row names.
    moved: HashMap<String, String>,
}

fn refuse(file: &Path, reason: String) -> Error {
    Error::new(file.display(), IngestCause::BadTextFile(reason))
}

/// Returns the delimiter, the text from the header row on, and the number of rows above the header. The header is
/// the first line with a cell in [`FILE_COLUMNS`], so a title or notes may come before it. Returns `None` if there
/// is no such line.
fn find_header(text: &str) -> Option<(char, &str, usize)> {
    // Excel uses `;` in locales with a decimal comma, and a first line such as `sep=;` may state the delimiter.
    let stated = text.trim_start().trim_start_matches('"').strip_prefix("sep=").and_then(|rest| rest.chars().next());
    let mut start = 0;
    for line in text.split_inclusive(['\r', '\n']) {
        let unquoted: String = line.split('"').step_by(2).collect();
        let commonest = DELIMITERS.into_iter().rev().max_by_key(|&candidate| unquoted.matches(candidate).count());
        let delimiter = stated.filter(char::is_ascii).or(commonest)?;
        let cells: Vec<&str> = line
            .split(delimiter)
            .map(|cell| cell.trim().trim_matches('"').trim())
            .filter(|cell| !cell.is_empty())
            .collect();
        let names_files = cells.iter().any(|cell| FILE_COLUMNS.iter().any(|name| cell.eq_ignore_ascii_case(name)));
        // A title can be the single word "Trace", so require a second cell unless the file has only one column.
        if names_files && (cells.len() > 1 || !text[start..].contains(DELIMITERS)) {
            let above = text[..start].replace("\r\n", "\n");
            return Some((delimiter, &text[start..], above.matches(['\r', '\n']).count()));
        }
        start += line.len();
    }
    None
}

/// Returns whether `name` is an absolute path on any system, such as `c:/runs/a.etl` or `//server/runs/a.etl`.
fn is_full_path(name: &str) -> bool {
    name.starts_with('/') || name.get(1..3) == Some(":/")
}

/// Returns whether `name` and `path`, which share the suffix `end`, look like two different runs and not like one
/// file that was moved. They do if the folders just before the suffix differ only in digits, as two builds do, or
/// if those folders' parents have the same name.
fn is_sibling_run(name: &str, path: &str, end: &str) -> bool {
    let depth = end.split('/').count();
    let mut folders = name.rsplit('/').zip(path.rsplit('/')).skip(depth);
    let without_digits = |folder: &str| folder.replace(|letter: char| letter.is_ascii_digit(), "");
    folders.next().is_some_and(|(theirs, ours)| without_digits(theirs) == without_digits(ours))
        || folders.next().is_some_and(|(theirs, ours)| theirs == ours && !ours.is_empty())
}

/// Returns the suffixes of `path` that start at a path component, longest first. Each comes with and without the
/// archive extension and `.etl`. `path` must be in lower case.
fn ends_of(path: &str) -> impl Iterator<Item = &str> {
    let unpacked = ARCHIVE_EXTENSIONS.iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path);
    let forms = [path, unpacked, unpacked.strip_suffix(".etl").unwrap_or(unpacked)];
    let starts = [0].into_iter().chain(path.match_indices('/').map(|(at, _)| at + 1));
    starts.flat_map(move |start| forms.into_iter().filter_map(move |form| form.get(start..)))
}

impl TagTable {
    pub fn read(file: &Path, observer: &dyn Observer) -> Result<Self> {
        let bytes = std::fs::read(file).in_file(file)?;
        let text = match decode_text(&bytes) {
            Some(text) => text,
            None if bytes.contains(&0) => return Err(refuse(file, "is not text; save it as CSV".to_owned())),
            None => {
                observer.warning(&Warning::new(
                    WarningKind::Tags,
                    format!("{} is not UTF-8, and is read as Windows-1252", file.display()),
                ));
                encoding_rs::WINDOWS_1252.decode(&bytes).0.into_owned()
            }
        };
        let no_header = || refuse(file, "needs a row that names a column `file`, and a column for each tag".to_owned());
        let (delimiter, text, rows_above) = find_header(&text).ok_or_else(no_header)?;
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
        let mut records =
            (rows_above + 1..).zip(&records).filter(|(_, record)| record.iter().any(|cell| !cell.is_empty()));
        let keys: Vec<&str> = records.next().map(|(_, header)| header.iter().collect()).unwrap_or_default();
        let position = |name: &&str| keys.iter().position(|key| key.eq_ignore_ascii_case(name));
        let file_column = FILE_COLUMNS.iter().find_map(position).ok_or_else(no_header)?;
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
        Ok(Self { file: file.to_owned(), rows, moved: HashMap::default() })
    }

    /// Matches rows that give a full path, perhaps on another machine, with inputs that no row names. A row and an
    /// input match if each shares a longer path suffix with the other than with any alternative.
    pub fn match_moved_files(&mut self, inputs: &[String], observer: &dyn Observer) {
        let inputs: Vec<String> = inputs.iter().map(|path| path.to_lowercase()).collect();
        let named: HashSet<&str> = inputs.iter().filter_map(|path| self.name_for(path)).collect();
        let mut rows_by_end: HashMap<&str, BTreeSet<&str>> = HashMap::default();
        for name in self.rows.keys().filter(|name| is_full_path(name) && !named.contains(name.as_str())) {
            let starts = name.match_indices('/').map(|(at, _)| at + 1);
            starts.for_each(|start| _ = rows_by_end.entry(&name[start..]).or_default().insert(name));
        }
        // For each row, the inputs for which it is the best match, each with the length of the shared suffix.
        let mut matches_by_row: BTreeMap<&str, BTreeSet<(usize, &String)>> = BTreeMap::new();
        for path in inputs.iter().filter(|path| self.name_for(path).is_none()) {
            let Some((end, names)) = ends_of(path).find_map(|end| rows_by_end.get_key_value(end)) else { continue };
            let names: Vec<&str> = names.iter().copied().collect();
            match names.iter().find(|name| self.rows[**name].tags != self.rows[names[0]].tags) {
                None if is_sibling_run(names[0], path, end) => {
                    let file = self.file.display();
                    observer.warning(&Warning::new(
                        WarningKind::Tags,
                        format!("{file}: {} looks like another run than {path}, which gets no tags from it", names[0]),
                    ));
                }
                None => _ = matches_by_row.entry(names[0]).or_default().insert((end.len(), path)),
                Some(other) => observer.warning(&Warning::new(
                    WarningKind::Tags,
                    format!("{}: {path} could be {} or {other}", self.file.display(), names[0]),
                )),
            }
        }
        let mut moved = HashMap::default();
        for (name, matching_inputs) in matches_by_row {
            let mut best_first = matching_inputs.iter().rev();
            match (best_first.next(), best_first.next()) {
                (Some(first), Some(second)) if first.0 == second.0 => observer.warning(&Warning::new(
                    WarningKind::Tags,
                    format!("{}: {name} could be {} or {}", self.file.display(), second.1, first.1),
                )),
                (first, _) => moved.extend(first.map(|(_, path)| ((*path).clone(), name.to_owned()))),
            }
        }
        self.moved = moved;
    }

    /// Returns the longest suffix of `path` that a row names, or `None` if no row does. `path` must be in lower
    /// case.
    fn name_for<'a>(&self, path: &'a str) -> Option<&'a str> {
        ends_of(path).find(|end| self.rows.contains_key(*end))
    }

    pub fn tags_of(&self, path: &str) -> Option<Tags> {
        let path = path.to_lowercase();
        let row = &self.rows[self.name_for(&path).or_else(|| self.moved.get(&path).map(String::as_str))?];
        row.is_used.store(true, Ordering::Relaxed);
        Some(row.tags.clone())
    }

    /// Returns a message about the rows that matched no input, or `None` if every row was used.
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
