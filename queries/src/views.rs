use crate::header::SqlFile;
use crate::sql_files::VIEWS;

/// A built-in query that can be used like a table, and saves writing common joins.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct View {
    pub name: &'static str,
    pub meaning: String,
    pub sql: &'static str,
}

/// Returns all built-in views.
pub fn views() -> impl Iterator<Item = View> {
    VIEWS.iter().map(|&(name, text)| {
        let file = SqlFile::parse(name, text);
        View { name, meaning: file.prose.join(" "), sql: file.body }
    })
}
