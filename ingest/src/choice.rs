//! What to ingest: tables, providers and the user's manifests.

use std::collections::{BTreeMap, BTreeSet};

use xparq_schema::{EVENT_TABLES, Table};
use xparq_storage::{Recipe, decode_text};
use xxhash_rust::xxh3::xxh3_64;

use crate::diagnostics::{Trouble, Troubles};
use crate::error::{Cause, Error, InFile, Result};
use crate::etl::guid::Guid;
use crate::providers::manifest::Manifest;
use crate::providers::schemas::Schemas;
use crate::survey::counts::{RecordKind, Tally};
use crate::{DECODER_VERSION, Options};

pub struct Choice {
    pub recipe: Recipe,
    pub manifests: Vec<Manifest>,
    left_out: BTreeSet<&'static str>,
    /// GUIDs as they print, and names in lower case.
    providers: BTreeSet<String>,
}

fn joined<T: AsRef<str>>(items: &BTreeSet<T>) -> Option<String> {
    (!items.is_empty()).then(|| items.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(","))
}

impl Choice {
    pub fn new(options: &Options) -> Result<Self> {
        let names = || EVENT_TABLES.iter().map(|table| table.name);
        if let Some(unknown) = options.tables.iter().find(|name| xparq_schema::table(name).is_none()) {
            let known = names().collect::<Vec<_>>().join(", ");
            return Err(Error::new(
                unknown,
                Cause::Usage(format!("is no table; those that can be chosen are {known}")),
            ));
        }
        // These two tables are made together.
        let family = |name: &str| if name == "commits" { "virtualalloc" } else { name }.to_owned();
        let is_left_out =
            |name: &&str| !options.tables.is_empty() && !options.tables.iter().any(|kept| family(kept) == family(name));
        let left_out = names().filter(is_left_out).collect();
        let plain =
            |text: &String| Guid::parse(text).map_or_else(|| text.trim().to_lowercase(), |guid| guid.to_string());
        let providers = options.providers.iter().map(plain).collect();
        let (mut manifests, mut hashes) = (Vec::new(), BTreeSet::new());
        for path in &options.manifests {
            let text = decode_text(&std::fs::read(path).in_file(path)?)
                .ok_or_else(|| "is neither UTF-8 nor UTF-16".to_owned());
            let parsed = text.and_then(|text| Ok((Manifest::parse(&text)?, xxh3_64(text.as_bytes()))));
            let (manifest, hash) = parsed.map_err(Cause::BadTextFile).in_file(path)?;
            if let Some(flaw) = &manifest.first_flaw {
                return Err(Cause::BadTextFile(flaw.clone())).in_file(path);
            }
            manifests.push(manifest);
            hashes.insert(format!("{hash:016x}"));
        }
        let (tables_left_out, providers_kept) = (joined(&left_out), joined(&providers));
        let recipe =
            Recipe { decoder_version: DECODER_VERSION, tables_left_out, providers_kept, manifests: joined(&hashes) };
        Ok(Self { recipe, manifests, left_out, providers })
    }

    pub fn keeps(&self, table: &Table) -> bool {
        !self.left_out.contains(table.name)
    }

    pub fn keeps_provider(&self, name: &str, guid: Option<Guid>) -> bool {
        self.providers.is_empty() || spellings(name, guid).any(|spelling| self.providers.contains(&spelling))
    }

    /// A misspelt provider would otherwise leave `events` empty without a word.
    pub fn look_for_providers(&self, counts: &BTreeMap<RecordKind, Tally>, schemas: &Schemas, troubles: &mut Troubles) {
        let mut unseen = self.providers.clone();
        for names in counts.keys().filter(|_| !self.providers.is_empty()).map(|kind| schemas.names_of(kind)) {
            spellings(&names.provider, names.guid).for_each(|spelling| _ = unseen.remove(&spelling));
        }
        unseen.into_iter().for_each(|name| troubles.add_with(Trouble::UnknownProvider, name));
    }
}

fn spellings(name: &str, guid: Option<Guid>) -> impl Iterator<Item = String> {
    [name.to_lowercase()].into_iter().chain(guid.map(|guid| guid.to_string()))
}
