use crate::header::SqlFile;
use crate::sql_files::VIEWS;

/// A query that can be used like a table, with the joins made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct View {
    pub name: &'static str,
    pub meaning: String,
    pub sql: &'static str,
}

/// Every view.
pub fn views() -> impl Iterator<Item = View> {
    VIEWS.iter().map(|&(name, text)| {
        let file = SqlFile::parse(name, text);
        View { name, meaning: file.prose.join(" "), sql: file.body }
    })
}
