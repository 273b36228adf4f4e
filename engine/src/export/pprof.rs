//! pprof's format: the protocol buffer `perftools.profiles.Profile`, in gzip.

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
    value_types: Vec<TextPair>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<SampleMessage>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    texts: Vec<String>,
}

/// A value's kind and unit, or a label's key and value.
#[derive(Message)]
struct TextPair {
    #[prost(uint64, tag = "1")]
    first: u64,
    #[prost(uint64, tag = "2")]
    second: u64,
}

#[derive(Message)]
struct SampleMessage {
    /// Leaf first.
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
    #[prost(message, repeated, tag = "3")]
    labels: Vec<TextPair>,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
}

#[derive(Default)]
struct Builder {
    profile: ProfileMessage,
    texts: HashMap<String, u64>,
    /// By the text of their function.
    locations: HashMap<u64, u64>,
}

impl Builder {
    fn text(&mut self, text: &str) -> u64 {
        if let Some(&known) = self.texts.get(text) {
            return known;
        }
        self.profile.texts.push(text.to_owned());
        *self.texts.entry(text.to_owned()).or_insert(self.profile.texts.len() as u64 - 1)
    }

    fn pair(&mut self, first: &str, second: &str) -> TextPair {
        TextPair { first: self.text(first), second: self.text(second) }
    }

    fn location(&mut self, function: &str) -> u64 {
        let name = self.text(function);
        *self.locations.entry(name).or_insert_with(|| {
            let id = self.profile.locations.len() as u64 + 1;
            self.profile.functions.push(Function { id, name });
            self.profile.locations.push(Location { id, lines: vec![Line { function: id }] });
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
    let mut builder = Builder::default();
    // The format requires that the first text is the empty one.
    builder.text("");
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
