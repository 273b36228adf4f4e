//! Doors to single parsers, for `tests/fuzz`. They are no part of the API.

use std::path::PathBuf;

use xparq_etl::providers::manifest::Manifest;
use xparq_etl::providers::schema::EventSchema;
use xparq_etl::providers::values::Values;
use xparq_etl::providers::{event_info, tracelogging};
use xparq_etl::{Payload, xpress};

/// The number of bytes that came out.
pub fn decompress(input: &[u8], size: usize) -> usize {
    let mut output = vec![0; size];
    xpress::decompress(input, &mut output).max(xpress::decompress_whole(input, &mut output))
}

/// Reads `bytes` as each kind of schema, and `payload` by those that they are. Gives their number.
pub fn schemas(bytes: &[u8], payload: &[u8]) -> usize {
    let mut maps = event_info::ValueMaps::default();
    event_info::add_map(payload, &mut maps);
    tracelogging::provider_name(bytes);
    let (embedded, own) = (event_info::parse(bytes, &maps), tracelogging::parse(bytes));
    let manifest = Manifest::parse(&String::from_utf8_lossy(bytes)).unwrap_or_default();
    let all = embedded.iter().map(|info| &info.schema).chain(&own).chain(manifest.events.values().map(AsRef::as_ref));
    let decode = |schema: &&EventSchema| {
        _ = [false, true].map(|wide| Values::default().add(schema, Payload::new(payload, wide)))
    };
    all.inspect(decode).count()
}

/// The number of places that a symbol path names. None of them is visited.
pub fn symbol_path(text: &str) -> usize {
    crate::symbols::path::parse(text, Some(&PathBuf::from("store")), &()).len()
}
