//! The opening comment of a .sql file: prose for the manual, and directives that start with `@`.

use crate::error::{Error, Result};

pub struct SqlFile {
    pub name: &'static str,
    pub prose: Vec<&'static str>,
    pub directives: Vec<Directive>,
    pub body: &'static str,
}

/// A line such as `-- @column count if grouped: The rows.`
#[derive(Clone, Copy)]
pub struct Directive {
    file: &'static str,
    line: usize,
    pub name: &'static str,
    /// The text between the name and the colon, or up to the end of the line if there is no colon.
    pub value: &'static str,
    /// The text after the colon.
    pub text: &'static str,
}

impl SqlFile {
    pub fn parse(name: &'static str, text: &'static str) -> Self {
        let mut file = Self { name, prose: Vec::new(), directives: Vec::new(), body: text };
        for (line, comment) in (1..).zip(text.split_inclusive('\n').map_while(|line| line.strip_prefix("--"))) {
            file.body = &file.body["--".len() + comment.len()..];
            match comment.trim().strip_prefix('@') {
                None => file.prose.push(comment.trim()),
                Some(directive) => {
                    let (words, text) = directive.split_once(": ").unwrap_or((directive, ""));
                    let (directive_name, value) = words.split_once(' ').unwrap_or((words, ""));
                    file.directives.push(Directive {
                        file: name,
                        line,
                        name: directive_name,
                        value: value.trim(),
                        text,
                    });
                }
            }
        }
        Self { body: file.body.trim(), ..file }
    }
}

impl Directive {
    pub fn error(&self, problem: &str) -> Error {
        Error::usage(format!("{}.sql, line {}: {problem}", self.file, self.line))
    }

    pub fn unknown(&self) -> Error {
        self.error(&format!("there is no directive @{}", self.name))
    }

    /// Splits the value at its commas.
    pub fn items(&self) -> Vec<&'static str> {
        self.value.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
    }

    pub fn words(&self) -> Vec<&'static str> {
        self.value.split_whitespace().collect()
    }

    /// Looks `name` up with `find`. `what` describes the valid names, for the error message.
    pub fn look_up<T>(&self, name: &str, what: &str, find: impl Fn(&str) -> Option<T>) -> Result<T> {
        find(name).ok_or_else(|| self.error(&format!("@{} takes {what}, and '{name}' is not one", self.name)))
    }

    /// Looks up each comma-separated item of the value, as `look_up` does.
    pub fn look_up_all<T>(&self, what: &str, find: impl Fn(&str) -> Option<T>) -> Result<Vec<T>> {
        self.items().into_iter().map(|item| self.look_up(item, what, &find)).collect()
    }
}

/// Parses the files that are compiled in.
pub fn parse_built_in<T>(files: &[(&'static str, &'static str)], parse: fn(SqlFile) -> Result<T>) -> Vec<T> {
    let parsed: Result<_> = files.iter().map(|&(name, text)| parse(SqlFile::parse(name, text))).collect();
    parsed.unwrap_or_else(|error| panic!("a built-in file is faulty, which any test shows: {error}"))
}
