use crate::sql_files::VIEWS;
use crate::sql_text::split_header;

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
        let (header, sql) = split_header(text);
        View { name, meaning: header.join(" "), sql }
    })
}
