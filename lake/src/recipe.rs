use std::collections::BTreeSet;

use xparq_schema::Table;

use crate::message;
use crate::message::Message;
use crate::row::{Row, RowError};

/// All that decides which rows a file gives, as `traces` records it. Ids of one recipe mean nothing in another.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub decoder_version: i32,
    pub tables_left_out: Option<String>,
    pub providers_kept: Option<String>,
    pub manifests: Option<String>,
}

impl Recipe {
    /// Reads the recipe in a row of `traces`.
    pub(crate) fn of(row: &Row) -> Result<Self, RowError> {
        Ok(Self {
            decoder_version: row.get("decoder_version")?,
            tables_left_out: row.get("tables_left_out")?,
            providers_kept: row.get("providers_kept")?,
            manifests: row.get("manifests")?,
        })
    }

    pub fn has_file_of(&self, table: &Table) -> bool {
        table.is_written_by(self.decoder_version.into())
    }

    /// Why `table` is empty whatever the .etl file holds, if it is.
    pub fn lacks(&self, table: &Table) -> Option<Message> {
        if !self.has_file_of(table) {
            return Some("the xparq that ingested it had no such table".into());
        }
        items(&self.tables_left_out).contains(table.name).then(|| message!(["tables"] " left it out"))
    }

    /// The hashes of its manifests, the one that takes precedence first.
    pub fn manifest_hashes(&self) -> impl Iterator<Item = &str> {
        self.manifests.iter().flat_map(|list| list.split(','))
    }
}

pub(crate) fn items(list: &Option<String>) -> BTreeSet<&str> {
    list.iter().flat_map(|list| list.split(',')).collect()
}
