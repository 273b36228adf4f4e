//! Writes pprof's format, which is the protocol buffer `perftools.profiles.Profile` compressed with gzip.

use std::collections::HashMap;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;

use crate::error::Result;
use crate::profile::{StackSource, WeightedStack};

#[derive(Message)]
struct ProfileMessage {
    #[prost(message, repeated, tag = "1")]
    value_types: Vec<StringPair>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<SampleMessage>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<LocationMessage>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<FunctionMessage>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
}

/// Two indexes into the string table: a value's type and unit, or a label's key and value.
#[derive(Message)]
struct StringPair {
    #[prost(uint64, tag = "1")]
    first: u64,
    #[prost(uint64, tag = "2")]
    second: u64,
}

#[derive(Message)]
struct SampleMessage {
    /// The ids of the stack's locations, leaf first.
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
    #[prost(message, repeated, tag = "3")]
    labels: Vec<StringPair>,
}

#[derive(Message)]
struct LocationMessage {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<LineMessage>,
}

#[derive(Message)]
struct LineMessage {
    #[prost(uint64, tag = "1")]
    function: u64,
}

#[derive(Message)]
struct FunctionMessage {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
}

#[derive(Default)]
struct ProfileBuilder {
    profile: ProfileMessage,
    strings: HashMap<String, u64>,
    /// Each location's id, by the index of its function's name in the string table.
    locations: HashMap<u64, u64>,
}

impl ProfileBuilder {
    fn intern(&mut self, text: &str) -> u64 {
        if let Some(&known) = self.strings.get(text) {
            return known;
        }
        self.profile.strings.push(text.to_owned());
        *self.strings.entry(text.to_owned()).or_insert(self.profile.strings.len() as u64 - 1)
    }

    fn pair(&mut self, first: &str, second: &str) -> StringPair {
        StringPair { first: self.intern(first), second: self.intern(second) }
    }

    fn location(&mut self, function: &str) -> u64 {
        let name = self.intern(function);
        *self.locations.entry(name).or_insert_with(|| {
            let id = self.profile.locations.len() as u64 + 1;
            self.profile.functions.push(FunctionMessage { id, name });
            self.profile.locations.push(LocationMessage { id, lines: vec![LineMessage { function: id }] });
            id
        })
    }
}

pub fn write(
    stacks: impl Iterator<Item = Result<WeightedStack>>,
    source: StackSource,
    out: &mut dyn Write,
) -> Result<()> {
    let is_of_waits = source == StackSource::Waits;
    let mut builder = ProfileBuilder::default();
    // The format requires the string table to start with the empty string.
    builder.intern("");
    let (count, time) = if is_of_waits { ("waits", "off_cpu") } else { ("samples", "cpu") };
    builder.profile.value_types = vec![builder.pair(count, "count"), builder.pair(time, "nanoseconds")];
    for stack in stacks {
        let stack = stack?;
        let locations = stack.frames.iter().rev().chain([&stack.process]).map(|name| builder.location(name)).collect();
        let labels = vec![builder.pair("process", &stack.process)];
        builder.profile.samples.push(SampleMessage { locations, values: vec![stack.count, stack.ns], labels });
    }
    let mut compressed = GzEncoder::new(out, Compression::fast());
    compressed.write_all(&builder.profile.encode_to_vec())?;
    Ok(compressed.finish().map(drop)?)
}
