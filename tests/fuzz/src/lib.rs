//! The fuzz targets, and the simulated inputs that seed them.

use xparq_etl::providers::manifest::Manifest;
use xparq_etl::providers::values::Values;
use xparq_etl::providers::{event_info, tracelogging};
use xparq_etl::{Payload, xpress};
use xparq_ingest::Options;
use xparq_simulator::random::{RandomMachine, Workload};
use xparq_simulator::{Event, Fields, Format, Header, Machine, Property, Thread, us};

pub struct Target {
    pub name: &'static str,
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Feeds an input to the parser, and returns whether the parser accepted any of it.
    pub read: fn(&[u8]) -> bool,
}

pub const TARGETS: [Target; 6] = [
    Target { name: "buffers", seeds: traces, read: ingest },
    Target { name: "decompression", seeds: compressed_bodies, read: decompress },
    Target { name: "records", seeds: bodies, read: records },
    Target { name: "payloads", seeds: payload_scripts, read: payloads },
    Target { name: "schemas", seeds: schemas_with_payloads, read: schemas },
    Target { name: "symbol-paths", seeds: symbol_paths, read: |text| symbol_path(text) > 0 },
];

const BUFFER_BYTES: usize = 2048;
const BUFFER_HEADER_BYTES: usize = 72;
/// The providers whose events xparq decodes itself: .NET, its rundown, JScript, and the power provider.
const PROVIDERS: [u128; 4] = [
    0xe13c0d23_ccbc_4e12_931b_d9cc2eee27e4,
    0xa669021c_c450_4609_a035_5af59af4df18,
    0x57277741_3638_4a4b_bdba_0ac6e45da56c,
    0x331c3b3a_2005_44c2_ac5e_77220c37d6b4,
];
/// The bytes that separate a schema from its payload in an input of the `schemas` target.
const DIVIDER: &[u8] = b"<|>";

fn ingest(etl: &[u8]) -> bool {
    let folder = tempfile::tempdir().expect("a scratch folder");
    let file = folder.path().join("trace.etl");
    let mut options = Options::default();
    std::fs::write(&file, etl).expect("room for a trace");
    options.chunk_bytes = Some(2 * BUFFER_BYTES);
    options.threads = Some(1);
    xparq_ingest::ingest(&[file], &folder.path().join("lake"), &options, &()).iter().all(Result::is_ok)
}

fn with_small_buffers(format: Format) -> Format {
    Format { buffer_size: BUFFER_BYTES, sample_interval_ns: Some(us(500)), ..format }
}

fn machine(format: Format) -> (Machine, Thread) {
    let mut machine = Machine::new(with_small_buffers(format));
    let app = machine.process(1, "app.exe");
    let thread = machine.thread(app, 257);
    machine.run(0, thread);
    (machine, thread)
}

fn fields() -> Fields {
    Fields::new(true)
}

fn tracelogging_event() -> Event {
    let schema = fields().narrow_text("Item").raw(&[0x98, 2]).narrow_text("Name").u8(2).narrow_text("Sizes").u8(0x46);
    Event::tracelogging("Shop", "Order", schema)
}

fn order() -> Fields {
    fields().narrow_text("book").u16(2).u16(7).u16(9).zeros(16)
}

fn provider_trace() -> Vec<u8> {
    let (mut machine, thread) = machine(Format::default());
    let embedded = Event::of(u128::MAX, 1);
    let properties = [
        Property::of("Name", 2),
        Property::of("Count", 6),
        Property { flags: 5, types: (3, 1), ..Property::of("Items", 0) },
        Property { map: "Sizes", ..Property::of("Size", 6) },
    ];
    machine.embed_schema(&embedded, ["Shop", "Order", "Start"], &properties, 3);
    machine.embed_map(u128::MAX, "Sizes", false, &[(7, "Small")]);
    for opcode in [1, 2] {
        machine.after(us(10)).event(thread, &embedded.clone().with_opcode(opcode), order());
        machine.after(us(10)).event(thread, &tracelogging_event().with_opcode(opcode), order());
    }
    for _ in 0..60 {
        let wpp_header =
            fields().u16(48).raw(&[0, 0x90]).u16(11).u16(0xAB).u32(1).guid(7).i64(machine.after(us(10)).ticks());
        machine.log_raw(1, &wpp_header.zeros(8).bytes, b"text");
    }
    machine.finish().0
}

fn kernel_trace(format: Format) -> Vec<u8> {
    let mut random = RandomMachine::new(Machine::new(with_small_buffers(format)), &Workload::small(5));
    (0..60).for_each(|_| random.step());
    random.settle().finish().0
}

fn formats() -> [Format; 5] {
    let plain = Format::default;
    [
        plain(),
        Format { compact_switches: true, stack_cache: Some(4), ..plain() },
        Format { wide: false, header: Header::Full, deferred_user_stacks: true, ..plain() },
        Format { header: Header::WithCounters, ring: Some(4), ..plain() },
        Format { compressed: true, ..plain() },
    ]
}

fn traces() -> Vec<Vec<u8>> {
    formats().map(kernel_trace).into_iter().chain([provider_trace()]).collect()
}

/// Returns the bytes after the header of each buffer but the first.
fn bodies_of(etl: &[u8]) -> Vec<Vec<u8>> {
    let size_at = |at: usize| u32::from_le_bytes([etl[at], etl[at + 1], etl[at + 2], etl[at + 3]]) as usize;
    let starts = std::iter::successors(Some(0), |&at| Some(at + size_at(at)).filter(|&next| next < etl.len()));
    starts.skip(1).map(|at| etl[at + BUFFER_HEADER_BYTES..at + size_at(at)].to_vec()).collect()
}

fn compressed_bodies() -> Vec<Vec<u8>> {
    bodies_of(&kernel_trace(Format { compressed: true, ..Format::default() }))
}

fn decompress(input: &[u8]) -> bool {
    let bytes_out = |size| {
        let mut output = vec![0; size];
        xpress::decompress(input, &mut output).max(xpress::decompress_whole(input, &mut output))
    };
    [0, 100, 1 << 16].map(bytes_out) != [0; 3]
}

fn bodies() -> Vec<Vec<u8>> {
    let plain = formats().into_iter().filter(|format| !format.compressed).map(kernel_trace);
    plain.chain([provider_trace()]).flat_map(|etl| bodies_of(&etl)).collect()
}

/// Ingests `input` as the records of an otherwise valid buffer.
fn records(input: &[u8]) -> bool {
    let (mut machine, _) = machine(Format::default());
    machine.log_raw(1, &[], &input[..input.len().min(BUFFER_BYTES - BUFFER_HEADER_BYTES - 8)]);
    ingest(&machine.finish().0)
}

/// Returns short scripts for `payloads` that cover the opcodes below 160 of every kernel group and of each of
/// [`PROVIDERS`].
fn payload_scripts() -> Vec<Vec<u8>> {
    let record = |group: u8, opcode: u8| {
        let payload = (0..12).fold(fields(), |payload, _| payload.u64(257));
        fields().raw(&[opcode, group, 2 + opcode % 3, 112]).raw(&payload.wide_text("a.b c.d").bytes).bytes
    };
    let script = |group, first: u8| (first..=first + 31).flat_map(|opcode| record(group, opcode)).collect();
    (0..0x20).chain(0xFC..=0xFF).flat_map(|group| [0, 32, 64, 96, 128].map(|first| script(group, first))).collect()
}

/// Ingests valid records with arbitrary payloads. Each record in `script` is an opcode, a group, a version, a length,
/// and the payload.
fn payloads(mut script: &[u8]) -> bool {
    let (mut machine, thread) = machine(Format { wide: script.len().is_multiple_of(2), ..Format::default() });
    while let Some((&[opcode, group, version, length], rest)) = script.split_first_chunk() {
        let payload;
        (payload, script) = rest.split_at(rest.len().min(length.into()));
        machine.after(us(1));
        match PROVIDERS.get(usize::from(!group)) {
            Some(&provider) => {
                machine.event(thread, &Event { version, ..Event::of(provider, opcode.into()) }, fields().raw(payload));
            }
            None => machine.log(0, u16::from_le_bytes([opcode, group]), version, fields().raw(payload)),
        }
    }
    ingest(&machine.finish().0)
}

fn schemas_with_payloads() -> Vec<Vec<u8>> {
    let manifest = r#"<events><provider name="Shop" guid="{11111111-2222-3333-4444-555555555555}">
        <bitMap name="Sizes"><map value="0x1" message="$(string.small)"/></bitMap>
        <template tid="T"><data name="Name" inType="win:AnsiString"/><data name="Count" inType="win:UInt16"/>
        <struct name="Items" count="Count"><data name="Size" inType="win:UInt16" map="Sizes"/></struct>
        <data name="Peer" inType="win:Binary" outType="win:IPv6" length="16"/></template>
        <event value="1" task="Order" opcode="win:Start" template="T"/></provider>
        <string id="small" value="Small"/></events>"#;
    let etl = provider_trace();
    let after_guid = (0..etl.len()).filter(|&at| etl[at..].starts_with(&[0xFF; 16]) && etl[at - 1] != 0xFF);
    let embedded = after_guid.map(|at| etl[at..].iter().take(400).copied().collect());
    let others = [manifest.into(), tracelogging_event().items[1].1.clone()];
    embedded.chain(others).map(|schema: Vec<u8>| [&schema, DIVIDER, &order().bytes].concat()).collect()
}

/// Parses the first part of the input as each kind of schema, and decodes the second part with every schema that
/// parsed.
fn schemas(input: &[u8]) -> bool {
    let end = input.windows(DIVIDER.len()).position(|bytes| bytes == DIVIDER).unwrap_or(input.len());
    let bytes = &input[..end];
    let payload = input.get(end + DIVIDER.len()..).unwrap_or(input);
    let mut maps = event_info::ValueMaps::default();
    event_info::add_map(payload, &mut maps);
    tracelogging::provider_name(bytes);
    let embedded = event_info::parse(bytes, &maps).map(|info| info.schema);
    let own = tracelogging::parse(bytes);
    let manifest = Manifest::parse(&String::from_utf8_lossy(bytes)).unwrap_or_default();
    let schemas: Vec<_> = embedded.iter().chain(&own).chain(manifest.events.values().map(AsRef::as_ref)).collect();
    for schema in &schemas {
        for wide in [false, true] {
            Values::default().add(schema, Payload::new(payload, wide));
        }
    }
    !schemas.is_empty()
}

fn symbol_paths() -> Vec<Vec<u8>> {
    let paths = [r#" "pdbs" ;SRV*cache*http://127.0.0.1:1/a"#, r"cache*;symsrv*symsrv.dll*C:\s**\\share\é;~/b"];
    paths.map(Vec::from).into()
}

fn symbol_path(text: &[u8]) -> usize {
    xparq_symbols::locations(&String::from_utf8_lossy(text), &()).len()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Set XPARQ_SEEDS=5000 to try more mutations than the default 100.
    #[test]
    fn no_parser_panics_on_mutated_input() {
        let count = std::env::var("XPARQ_SEEDS").map_or(100, |count| count.parse().unwrap());
        for target in TARGETS {
            let seeds = (target.seeds)();
            let mut accepted = 0;
            for number in 0..count {
                let mut rng = fastrand::Rng::with_seed(number);
                let mut input = rng.choice(&seeds).unwrap().clone();
                for _ in 0..1 << rng.u8(..5) {
                    let at = rng.usize(..input.len());
                    let filler = [0, 0xFF, 0x7F, rng.u8(..)][rng.usize(..4)];
                    input.iter_mut().skip(at).take(rng.usize(1..=8)).for_each(|byte| *byte = filler);
                }
                accepted += u64::from((target.read)(&input));
            }
            assert!(accepted > count / 10, "{}: only {accepted} inputs got past the first check", target.name);
        }
    }
}
