//! The tables about the trace as a whole.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use foldhash::HashSet;
use xparq_etl::kernel::sysconfig::{Facts, SystemInfo};
use xparq_etl::providers::schemas::{Names, Schemas};
use xparq_etl::{Family, RecordKind, filetime_to_unix_us};
use xparq_lake::Recipe;
use xparq_schema::FORMAT_VERSION;

use crate::catalog::Catalog;
use crate::diagnostics::Diagnostic;
use crate::findings::Findings;
use crate::findings::counts::Tally;
use crate::findings::definitions::Definitions;
use crate::origin::Origin;
use crate::recording::Recording;
use crate::store::{Columns, to_i32};

pub fn traces(
    name: &str,
    origin: &Origin,
    recording: &Recording,
    findings: &Findings,
    catalog: &Catalog,
    record_count: u64,
) -> Columns {
    let logging = &catalog.logging;
    let source = origin.source.as_ref();
    Columns::of(&[recording.header()])
        .text("name", |_| Some(name))
        .timestamp("start_time", |header| filetime_to_unix_us(header.start_time))
        .int64("begin_ns", |_| Some(logging.begin_ns))
        .int64("end_ns", |_| Some(logging.end_ns))
        .int32("cpu_count", |_| catalog.cpu_count.try_into().ok())
        .int32("os_build", |header| to_i32(header.os_build))
        .int64("record_count", |_| Some(record_count as i64))
        .int64("events_lost", |_| Some(recording.sum(|header| header.events_lost) as i64))
        .int64("buffers_lost", |_| Some(recording.sum(|header| header.buffers_lost) as i64))
        .int32("format_version", |_| Some(FORMAT_VERSION))
        .text("os_version", |header| Some(format!("{}.{}", header.os_version.0, header.os_version.1)))
        .timestamp("boot_time", |header| filetime_to_unix_us(header.boot_time))
        .int32("utc_offset_minutes", |header| header.utc_bias_minutes.checked_neg())
        .text("clock", |header| Some(header.clock_name()))
        .int64("clock_hz", |_| Some(recording.files[0].etl.clock.rate.hz()))
        .int64("last_record_ns", |_| findings.observations.last_record_ns)
        .int64("sample_interval_ns", |_| catalog.sampling.first_interval_ns)
        .text("kernel_flags", |_| logging.kernel_flags.as_ref())
        .int64("file_bytes", |_| Some(recording.size() as i64))
        .text("source_path", |_| Some(&source?.path))
        .int64("source_size", |_| Some(source?.size))
        .timestamp("source_modified", |_| Some(source?.modified_us))
        .int32("source_traces", |_| source.map(|_| origin.source_traces as i32))
        .int32("merged_files", |_| Some(recording.files.len() as i32))
        .timestamp("ingested_at", |_| SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_micros().try_into().ok())
        .finish()
}

pub fn diagnostics(rows: &[Diagnostic]) -> Columns {
    Columns::of(rows)
        .text("kind", |row| Some(&row.kind))
        .int64("count", |row| row.count.try_into().ok())
        .text("message", |row| Some(&row.message))
        .text("severity", |row| Some(row.severity.name()))
        .finish()
}

pub fn recipe(recipe: &Recipe) -> Columns {
    Columns::of(&[recipe])
        .int32("decoder_version", |recipe| Some(recipe.decoder_version))
        .text("tables_left_out", |recipe| recipe.tables_left_out.as_ref())
        .text("providers_kept", |recipe| recipe.providers_kept.as_ref())
        .text("manifests", |recipe| recipe.manifests.as_ref())
        .finish()
}

pub fn event_counts(counts: &BTreeMap<RecordKind, Tally>, schemas: &Schemas) -> Columns {
    // TraceLogging events that differ only in their schema share one row.
    let mut by_number: BTreeMap<RecordKind, (Tally, Names, bool)> = BTreeMap::new();
    for (kind, tally) in counts {
        let entry = by_number.entry(RecordKind { schema_hash: 0, ..*kind });
        let (total, names, has_one_name) = entry.or_insert_with(|| (Tally::default(), schemas.names_of(kind), true));
        total.add(*tally);
        *has_one_name &= names.event == schemas.names_of(kind).event;
    }
    let rows: Vec<_> = by_number
        .iter()
        .map(|(kind, (tally, names, has_one_name))| (kind, tally, Names::built_in(kind), names, has_one_name))
        .collect();
    Columns::of(&rows)
        .text("provider", |(_, _, built_in, ..)| Some(&built_in.provider))
        .text("event", |(_, _, built_in, ..)| Some(&built_in.event))
        .text("provider_guid", |(_, _, built_in, ..)| built_in.guid.map(|guid| guid.to_string()))
        .text("provider_name", |(.., names, _)| Some(&names.provider))
        .text("event_name", |(.., names, has_one_name)| has_one_name.then_some(&names.event))
        .int32("event_id", |(kind, ..)| Some(kind.number.into()))
        .int32("version", |(kind, ..)| (kind.family != Family::Wpp).then_some(kind.version.into()))
        .int64("count", |(_, tally, ..)| Some(tally.count as i64))
        .int64("bytes", |(_, tally, ..)| Some(tally.bytes as i64))
        .finish()
}

pub fn marks(definitions: &Definitions) -> Columns {
    Columns::of(&definitions.marks)
        .int64("ts_ns", |(when, _)| Some(when.ts_ns))
        .text("label", |(_, label)| Some(label).filter(|label| !label.is_empty()))
        .finish()
}

pub fn sysconfig(definitions: &Definitions) -> Columns {
    let from_merge = definitions.system_info.iter().filter_map(|(_, info)| match info {
        SystemInfo::Build(facts) => Some(facts.clone()),
        SystemInfo::Paths { system, windows } => Some(Facts {
            section: "paths",
            item: None,
            values: vec![("system", system.clone()), ("windows", windows.clone())],
        }),
        SystemInfo::VolumeMapping { device, drive } => {
            Some(Facts { section: "volume_mapping", item: Some(device.clone()), values: vec![("path", drive.clone())] })
        }
        SystemInfo::Other => None,
    });
    let from_merge: Vec<Facts> = from_merge.collect();
    // Each logger of a merged trace repeats the configuration.
    let mut seen = HashSet::default();
    let rows: Vec<_> = (from_merge.iter().chain(definitions.facts.iter().map(|(_, facts)| facts)))
        .flat_map(|facts| {
            facts.values.iter().map(|(key, value)| (facts.section, facts.item.as_deref(), *key, value.trim()))
        })
        .filter(|row| !row.3.is_empty() && seen.insert(*row))
        .collect();
    Columns::of(&rows)
        .text("section", |row| Some(row.0))
        .text("item", |row| row.1.filter(|item| !item.is_empty()))
        .text("key", |row| Some(row.2))
        .text("value", |row| Some(row.3))
        .finish()
}
