//! Reading .sql files' comments, and writing values as SQL.

/// Text as a literal. Nothing from a trace, a tag or an option reaches SQL another way.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The lines of a file's opening comment, and the rest.
pub fn split_header(text: &'static str) -> (Vec<&'static str>, &'static str) {
    let header: Vec<&str> = text.split_inclusive('\n').take_while(|line| line.starts_with("--")).collect();
    let body = &text[header.iter().map(|line| line.len()).sum()..];
    (header.into_iter().map(|line| line[2..].trim()).collect(), body.trim())
}
