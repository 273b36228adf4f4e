//! XML instrumentation manifests: a user's files, and those that .NET EventSources log.

use std::sync::Arc;

use foldhash::HashMap;
use roxmltree::{Document, Node};

use super::schema::{Amount, EventSchema, Field, MAX_FIELDS, MAX_STRUCT_DEPTH, Shown, ValueMap, trim_name, types};
use crate::guid::Guid;

/// The deepest nesting that is accepted, because the XML parser recurses. Real manifests nest about 10 deep.
const MAX_XML_DEPTH: usize = 64;
/// The most fields in all of a manifest's events together. Each event has its own copy of its template's fields.
const MAX_TOTAL_FIELDS: usize = 1 << 20;

#[derive(Default)]
pub struct Manifest {
    pub providers: Vec<(Guid, String)>,
    /// The events' schemas, keyed by provider, id and version.
    pub events: HashMap<(Guid, u16, u16), Arc<EventSchema>>,
    /// Why the first invalid event was left out of `events`, or `None` if all were valid.
    pub first_error: Option<String>,
    fields: usize,
}

fn named<'a>(parent: Node<'a, 'a>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    parent.descendants().filter(move |node| node.tag_name().name() == tag)
}

fn number(text: &str) -> Option<u64> {
    let text = text.trim();
    let hexadecimal = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    hexadecimal
        .map_or_else(|| text.parse::<i64>().ok().map(i64::cast_unsigned), |digits| u64::from_str_radix(digits, 16).ok())
}

fn without_prefix(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

/// Estimates the nesting depth by counting open tags, without parsing. The estimate errs on the high side.
fn is_too_deep(xml: &str) -> bool {
    let mut depth = 0_usize;
    xml.split('<').skip(1).any(|tag| {
        let mut unquoted = tag.split(['"', '\'']).step_by(2);
        let closes_itself =
            unquoted.find_map(|part| part.split_once('>')).is_none_or(|(inside, _)| inside.ends_with('/'));
        match tag.as_bytes().first() {
            Some(b'/') => depth = depth.saturating_sub(1),
            Some(b'!' | b'?') => {}
            _ => depth += usize::from(!closes_itself),
        }
        depth > MAX_XML_DEPTH
    })
}

impl Manifest {
    pub fn parse(xml: &str) -> Result<Self, String> {
        if is_too_deep(xml) {
            return Err(format!("its XML nests more than {MAX_XML_DEPTH} deep"));
        }
        let document = Document::parse(
            xml.trim_start_matches(['\u{FEFF}', ' ', '\t', '\r', '\n']).trim_end_matches(['\0', '\u{1A}']),
        );
        let document = document.map_err(|cause| format!("is not well-formed XML: {cause}"))?;
        let mut strings = HashMap::default();
        for string in named(document.root(), "string") {
            strings.entry(string.attribute("id")).or_insert(string.attribute("value"));
        }
        let text = |message: &str| {
            let id = message.strip_prefix("$(string.").and_then(|rest| rest.strip_suffix(')'));
            trim_name(strings.get(&id).copied().flatten().or(id).unwrap_or(message))
        };
        let mut manifest = Self::default();
        // Performance counters have providers too, with no `guid`.
        for provider in named(document.root(), "provider").filter(|provider| provider.has_attribute("guid")) {
            let guid =
                provider.attribute("guid").and_then(Guid::parse).ok_or("a provider's guid is not a valid GUID")?;
            manifest.providers.extend(provider.attribute("name").map(|name| (guid, trim_name(name))));
            manifest.add_events(guid, provider, &value_maps(provider, text));
        }
        if manifest.providers.is_empty() {
            Err("has no <provider> with a name and a guid".to_owned())
        } else {
            Ok(manifest)
        }
    }

    /// Whether this manifest describes one of `other`'s events with different field names or a different layout. If it
    /// takes precedence, `other`'s fields could be lost.
    pub fn hides_fields_of(&self, other: &Self) -> bool {
        fn is_same(ours: &[Field], theirs: &[Field]) -> bool {
            let layout = |field: &Field| (field.name.clone(), field.value_type, field.count, field.length);
            ours.len() == theirs.len()
                && ours.iter().zip(theirs).all(|(a, b)| layout(a) == layout(b) && is_same(&a.members, &b.members))
        }
        let differs = |(key, theirs): (_, &Arc<EventSchema>)| {
            self.events.get(key).is_some_and(|ours| !is_same(&ours.fields, &theirs.fields))
        };
        other.events.iter().any(differs)
    }

    fn add_events(&mut self, guid: Guid, provider: Node, maps: &Maps) {
        let templates: HashMap<_, _> =
            named(provider, "template").map(|template| (template.attribute("tid"), template)).collect();
        for event in named(provider, "event") {
            let parse = |fields_so_far: &mut usize| {
                let attribute =
                    |name, default| event.attribute(name).map_or(default, |text| u16::try_from(number(text)?).ok());
                let (id, version) = attribute("value", None)
                    .zip(attribute("version", Some(0)))
                    .ok_or("its value or version is not a number")?;
                let mut template = Template { maps, slots: HashMap::default(), count: 0 };
                let fields = match event.attribute("template") {
                    None => Vec::new(),
                    _ if *fields_so_far > MAX_TOTAL_FIELDS => {
                        return Err("the manifest has too many fields".to_owned());
                    }
                    id => template.fields(*templates.get(&id).ok_or("its template is missing")?, 0)?,
                };
                *fields_so_far += template.count;
                let name = |attribute| event.attribute(attribute).map(|name| trim_name(without_prefix(name)));
                let schema = match (name("task").filter(|task| task != "None"), name("name").or(name("symbol"))) {
                    (None, Some(symbol)) => EventSchema::new(Some(symbol), None, fields),
                    (task, _) => EventSchema::of_task(task, name("opcode"), fields),
                };
                Ok(((guid, id, version), Arc::new(schema)))
            };
            match parse(&mut self.fields) {
                Ok((key, schema)) => drop(self.events.insert(key, schema)),
                Err(flaw) => {
                    _ = self
                        .first_error
                        .get_or_insert(format!("event {}: {flaw}", event.attribute("value").unwrap_or("?")))
                }
            }
        }
    }
}

type Maps = HashMap<String, Arc<ValueMap>>;

fn value_maps(provider: Node, text: impl Fn(&str) -> String) -> Maps {
    let entry = |entry: Node| Some((number(entry.attribute("value")?)? as u32, text(entry.attribute("message")?)));
    let map = |map: Node| {
        let is_bits = map.tag_name().name() == "bitMap";
        let labels = map.children().filter_map(entry).collect();
        Some((map.attribute("name")?.to_owned(), Arc::new(ValueMap { is_bits, labels })))
    };
    named(provider, "valueMap").chain(named(provider, "bitMap")).filter_map(map).collect()
}

struct Template<'a> {
    maps: &'a Maps,
    /// The slot of each field that has been read so far, by name.
    slots: HashMap<String, u16>,
    count: usize,
}

impl Template<'_> {
    fn fields(&mut self, parent: Node, depth: usize) -> Result<Vec<Field>, String> {
        let fields = parent.children().filter(|node| ["data", "struct"].contains(&node.tag_name().name()));
        fields.map(|node| self.field(node, depth)).collect()
    }

    fn field(&mut self, node: Node, depth: usize) -> Result<Field, String> {
        if depth > MAX_STRUCT_DEPTH || self.count == MAX_FIELDS {
            return Err("its template is too large or too deep".to_owned());
        }
        let name = node.attribute("name").unwrap_or_default();
        let amount = |attribute| match node.attribute(attribute) {
            None => Ok(Amount::Unstated),
            Some(text) => (number(text).and_then(|fixed| fixed.try_into().ok()).map(Amount::Fixed))
                .or_else(|| self.slots.get(text).map(|&slot| Amount::InSlot(slot)))
                .ok_or_else(|| {
                    format!("the {attribute} of {name}, '{text}', is neither a number nor an earlier field")
                }),
        };
        let field = Field {
            name: trim_name(name),
            count: amount("count")?,
            length: amount("length")?,
            slot: self.count as u16,
            ..Field::default()
        };
        self.count += 1;
        self.slots.insert(name.to_owned(), field.slot);
        if node.tag_name().name() == "struct" {
            return Ok(Field { value_type: types::STRUCT, members: self.fields(node, depth + 1)?, ..field });
        }
        let in_type = node.attribute("inType").unwrap_or("none");
        let value_type = types::NAMES
            .iter()
            .position(|known| !known.is_empty() && known.eq_ignore_ascii_case(without_prefix(in_type)));
        let shown = match node.attribute("outType").map(without_prefix) {
            Some("string") => Shown::Text,
            Some("boolean") => Shown::Boolean,
            Some(
                "HexInt8" | "HexInt16" | "HexInt32" | "HexInt64" | "ErrorCode" | "NTSTATUS" | "HResult" | "CodePointer",
            ) => Shown::Hexadecimal,
            Some("Port") => Shown::Port,
            Some("IPv4") => Shown::Ipv4,
            Some("IPv6") => Shown::Ipv6,
            Some("SocketAddress") => Shown::SocketAddress,
            _ => Shown::AsItsType,
        };
        let map = node.attribute("map").and_then(|name| self.maps.get(name)).cloned();
        Ok(Field {
            value_type: value_type.ok_or_else(|| format!("{name} has the unknown inType {in_type}"))? as u16,
            shown,
            map,
            ..field
        })
    }
}
