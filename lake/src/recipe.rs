use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use xparq_schema::Table;

use crate::message;
use crate::message::Message;
use crate::row::{Row, RowError};

/// The decoder version and the ingest options that decide which rows a file yields, as recorded in `traces`. Ids in the
/// tables are comparable only between ingests with the same recipe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

    /// Returns why this recipe leaves `table` empty whatever the .etl file holds, or `None` if the table is filled.
    pub fn lacks(&self, table: &Table) -> Option<Message> {
        if !self.has_file_of(table) {
            return Some("the xparq that ingested it had no such table".into());
        }
        items(&self.tables_left_out).contains(table.name).then(|| message!(["tables"] " left it out"))
    }

    /// Returns the hashes of the recipe's manifests, in order of precedence.
    pub fn manifest_hashes(&self) -> impl Iterator<Item = &str> {
        self.manifests.iter().flat_map(|list| list.split(','))
    }
}

pub(crate) fn items(list: &Option<String>) -> BTreeSet<&str> {
    list.iter().flat_map(|list| list.split(',')).collect()
}
