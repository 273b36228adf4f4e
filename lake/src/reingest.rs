//! The rule for ingesting a trace that the lake has already.

use xparq_schema::Table;

use crate::recipe::{Recipe, items};

#[derive(Clone, Debug, PartialEq)]
pub enum Reingest {
    /// The stored trace has all that is wanted.
    Keep,
    /// Decode the trace again, with this recipe.
    Redo(Recipe),
    Refuse(Refusal),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// A newer xparq wrote the trace, and this one would give it worse rows.
    NewerDecoder,
    /// The stored recipe and the wanted one each have tables or providers that the other lacks.
    DropsRows,
    /// A manifest that decoded the stored events cannot be used again.
    DropsFields,
}

/// Decides what to do when a trace that was ingested with the recipe `stored` is ingested again with `wanted`.
///
/// `tables` are the tables that this release can leave out. One that did not exist when `stored` was written counts as
/// left out. `is_reusable` says whether the stored manifest with a given hash would decode the same fields again.
pub fn reingest(
    stored: &Recipe,
    wanted: &Recipe,
    force: bool,
    tables: &[&Table],
    is_reusable: impl Fn(&str) -> bool,
) -> Reingest {
    let has_rows_of = |one: &Recipe, other: &Recipe, tables: &[&Table]| {
        let has_providers =
            other.providers_kept.is_some() && items(&other.providers_kept).is_subset(&items(&one.providers_kept));
        tables.iter().all(|table| one.lacks(table).is_none() || other.lacks(table).is_some())
            && (one.providers_kept.is_none() || has_providers)
    };
    let has_manifests = items(&wanted.manifests).is_subset(&items(&stored.manifests));
    let is_current = stored.decoder_version >= wanted.decoder_version;
    if !force && is_current && has_manifests && has_rows_of(stored, wanted, tables) {
        return Reingest::Keep;
    } else if stored.decoder_version > wanted.decoder_version {
        return Reingest::Refuse(Refusal::NewerDecoder);
    } else if force {
        // `--force` is also how users repair a damaged trace, and the lake may have the only copy of a manifest. So the
        // stored manifests are reused unless others are given.
        let reusable: Vec<&str> = stored.manifest_hashes().filter(|hash| is_reusable(hash)).collect();
        let manifests = wanted.manifests.clone().or_else(|| joined(reusable));
        return Reingest::Redo(Recipe { manifests, ..wanted.clone() });
    }

    let old_tables: Vec<&Table> = tables.iter().copied().filter(|table| stored.has_file_of(table)).collect();
    let wider = match (has_rows_of(wanted, stored, tables), has_rows_of(stored, wanted, &old_tables)) {
        (true, _) => wanted,
        (false, true) => stored,
        (false, false) => return Reingest::Refuse(Refusal::DropsRows),
    };
    let kept_manifests = stored.manifest_hashes().filter(|hash| !items(&wanted.manifests).contains(hash));
    let kept_manifests: Vec<&str> = kept_manifests.collect();
    if !kept_manifests.iter().all(|hash| is_reusable(hash)) {
        return Reingest::Refuse(Refusal::DropsFields);
    }
    let left_out = tables.iter().filter(|table| stored.lacks(table).is_some() && wanted.lacks(table).is_some());
    let mut left_out: Vec<&str> = left_out.map(|table| table.name).collect();
    left_out.sort_unstable();
    Reingest::Redo(Recipe {
        decoder_version: wanted.decoder_version,
        tables_left_out: joined(left_out),
        providers_kept: wider.providers_kept.clone(),
        manifests: joined(wanted.manifest_hashes().chain(kept_manifests).collect()),
    })
}

fn joined(items: Vec<&str>) -> Option<String> {
    (!items.is_empty()).then(|| items.join(","))
}

#[cfg(test)]
mod tests {
    use xparq_schema::{CSWITCH, NETWORK, SAMPLES};

    use super::Refusal::{DropsFields, DropsRows, NewerDecoder};
    use super::Reingest::{Keep, Redo, Refuse};
    use super::{Recipe, reingest};

    /// Parses a test recipe: a decoder version, then optional `-TABLES` to leave out, `p=PROVIDERS` and `m=MANIFESTS`.
    fn recipe(text: &str) -> Recipe {
        let part = |prefix| text.split(' ').find_map(|word| word.strip_prefix(prefix)).map(str::to_owned);
        Recipe {
            decoder_version: text[..1].parse().unwrap(),
            tables_left_out: part("-"),
            providers_kept: part("p="),
            manifests: part("m="),
        }
    }

    #[test]
    fn ingesting_again_drops_nothing_without_force_and_never_redoes_a_newer_trace() {
        let redo = |text| Redo(recipe(text));
        // Decoder 2 added the table network. The manifest "lost" cannot be used again.
        let cases = [
            ("2", "2", false, Keep),
            ("2", "2", true, redo("2")),
            ("2", "2 -cswitch p=a", false, Keep),
            ("2", "2 -cswitch p=a", true, redo("2 -cswitch p=a")),
            ("2 -cswitch", "2", false, redo("2")),
            ("2 -cswitch", "2 -samples", false, Refuse(DropsRows)),
            ("2 p=a", "2 p=a,b", false, redo("2 p=a,b")),
            ("2 p=a", "2 p=b", false, Refuse(DropsRows)),
            ("2 p=a", "2 -cswitch", false, Refuse(DropsRows)),
            // Manifests add up, and the newest goes first.
            ("2 m=x", "2", false, Keep),
            ("2 m=x,y", "2 m=y", false, Keep),
            ("2 m=x", "2 m=y", false, redo("2 m=y,x")),
            ("2", "2 -samples m=x", false, redo("2 m=x")),
            ("2 -samples m=x", "2", false, redo("2 m=x")),
            ("2 -samples m=lost", "2", false, Refuse(DropsFields)),
            ("2 -samples m=lost", "2 m=lost", false, redo("2 m=lost")),
            ("2 m=lost", "2", true, redo("2")),
            ("2 m=x,lost", "2", true, redo("2 m=x")),
            ("2 m=x", "2 m=y", true, redo("2 m=y")),
            // A newer decoder redoes all that is stored, with the tables that it adds if they are wanted.
            ("1", "2", false, redo("2")),
            ("1 m=x", "2", false, redo("2 m=x")),
            ("1 m=lost", "2", false, Refuse(DropsFields)),
            ("1 -cswitch", "2 -cswitch,network", false, redo("2 -cswitch,network")),
            ("1", "2 -cswitch,network p=a", false, redo("2 -network")),
            ("1", "2 -cswitch,samples", false, redo("2")),
            // An older decoder never rewrites a trace.
            ("3", "2", false, Keep),
            ("3 -cswitch,unknown", "2 -cswitch", false, Keep),
            ("3 -cswitch", "2", false, Refuse(NewerDecoder)),
            ("3", "2 m=x", false, Refuse(NewerDecoder)),
            ("3", "2", true, Refuse(NewerDecoder)),
        ];
        for (stored, wanted, force, expected) in cases {
            let tables = [&SAMPLES, &CSWITCH, &NETWORK];
            let decision = reingest(&recipe(stored), &recipe(wanted), force, &tables, |hash| hash != "lost");
            assert_eq!(decision, expected, "{stored} as {wanted}, force {force}");
        }
    }
}
