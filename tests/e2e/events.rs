//! Providers' events, through each source of schemas.

use serde_json::{Value, json};
use xparq_simulator::{Event, Fields, Format, Machine, Property, Thread, ms};

use crate::harness::Bench;

const SHOP: u128 = 0x11111111_2222_3333_4444_555555555555;

pub fn machine() -> (Machine, Thread) {
    let mut machine = Machine::new(Format { buffer_size: 1 << 16, ..Format::default() });
    let app = machine.process(100, "app.exe");
    let thread = machine.thread(app, 104);
    (machine, thread)
}

fn fields() -> Fields {
    Fields::new(true)
}

fn decoded(bench: &Bench) -> Value {
    bench.sql("SELECT event, fields, payload IS NOT NULL FROM events WHERE event <> 'ManifestData' ORDER BY ts_ns")
}

pub fn tracelogging() -> Vec<u8> {
    let (mut machine, thread) = machine();
    let named = |schema: Fields, (name, types): &(&str, &[u8])| schema.narrow_text(name).raw(types);
    let schema: [(&str, &[u8]); 12] = [
        ("text", &[1]),
        ("small", &[3]),
        ("real", &[12]),
        ("bytes", &[14]),
        ("flag", &[0x84, 3]),
        ("point", &[0x98, 2]),
        ("x", &[7]),
        ("y", &[0x27, 2, 0]),
        ("items", &[0xD8, 1]),
        ("name", &[2]),
        ("text", &[22]),
        ("when", &[17]),
    ];
    let mut event = Event::tracelogging("Shop", "Order", schema.iter().fold(fields(), named));
    event.items.push((6, fields().u64(0).pointers(&[0x2000, 0x1000]).bytes));
    let payload = fields()
        .wide_text("Grüße 😀")
        .u8(0xFE)
        .u64(1.5_f64.to_bits())
        .u16(2)
        .raw(&[0xAB, 1])
        .u8(1)
        .u32(1)
        .u32(2)
        .u32(3);
    let payload =
        payload.u16(2).narrow_text("a\"b").narrow_text("c").u16(2).u16(0x41).i64(Format::default().start_time + 1);
    machine.event(thread, &event, payload);
    machine.after(ms(1)).event(thread, &Event::tracelogging("Shop", "Empty", fields()), fields());
    machine.after(ms(1)).event(thread, &Event { flags: 4, ..Event::of(SHOP, 0) }, fields().wide_text("just text"));
    machine.after(ms(1)).event(thread, &Event::of(SHOP, 9), fields().u16(7));
    machine.finish().0
}

#[test]
fn tracelogging_gives_structs_arrays_and_stacks() {
    let bench = Bench::with(&tracelogging());
    let order = json!({
        "text": "Grüße 😀", "small": "-2", "real": "1.5", "bytes": "ab01", "flag": "true", "point.x": "1", "point.y": "[2,3]",
        "items": r#"[{"name":"a\"b"},{"name":"c"}]"#, "text#2": "A", "when": "2024-01-02T03:04:05.000000100Z",
    });
    assert_eq!(
        decoded(&bench),
        json!([["Order", order, false], ["Empty", {}, false], ["0", { "message": "just text" }, false], ["9", null, true]])
    );
    let header = "SELECT provider, process_name, tid, level, keywords, fields['point.x'], frames FROM events JOIN stacks USING (stack_id)";
    assert_eq!(bench.sql(header), json!([["Shop", "app.exe", 104, 4, 0x30, "1", ["?!0x1000", "?!0x2000"]]]));
    assert_eq!(
        bench.report("events --provider shop", "event count decoded"),
        json!([["Empty", 1, 1], ["Order", 1, 1]])
    );
}

/// A count, so many lines of a kind and a name of a stated length, and some bits.
fn order_payload() -> Fields {
    fields().u16(2).u32(1).u8(2).raw(b"ab").u32(9).u8(0).u32(0b1101)
}

fn order() -> Value {
    json!({ "Count": "2", "Lines": r#"[{"Kind":"Book","Size":2,"Name":"ab"},{"Kind":9,"Size":0,"Name":""}]"#, "Options": "Gift|Fast|0x8" })
}

pub fn embedded() -> Vec<u8> {
    let ((mut machine, thread), event) = (machine(), Event::of(SHOP, 1).with_opcode(1));
    machine.event(thread, &event, order_payload());
    machine.after(ms(1)).event(thread, &event, order_payload().u8(0));
    machine.after(ms(1)).event(thread, &event, fields().u16(2));
    machine.after(ms(1)).event(thread, &Event { version: 1, ..event.clone() }, order_payload());
    let properties = [
        Property::of("Count", 6),
        Property { name: "Lines", flags: 0x5, types: (3, 3), count: 0, ..Property::default() },
        Property { map: "Options", ..Property::of("Options", 8) },
        Property { map: "Kinds", ..Property::of("Kind", 8) },
        Property::of("Size", 4),
        Property { flags: 0x2, length: 4, ..Property::of("Name", 2) },
    ];
    machine.embed_schema(&event, ["Shop ", "Order ", "Start "], &properties, 3);
    machine.embed_map(SHOP, "Kinds", false, &[(1, "Book ")]);
    machine.embed_map(SHOP, "Options", true, &[(1, "Gift"), (2, "Slow"), (4, "Fast")]);
    machine.finish().0
}

#[test]
fn an_embedded_schema_gives_values_and_an_event_that_does_not_fit_keeps_its_payload() {
    let bench = Bench::with(&embedded());
    assert_eq!(
        decoded(&bench),
        json!([
            ["Order/Start", order(), false],
            ["Order/Start", order(), true],
            ["Order/Start", null, true],
            ["1", null, true]
        ])
    );
    assert_eq!(bench.sql("SELECT kind, count FROM diagnostics"), json!([["schema_unfit", 2]]));
}

pub const MANIFEST: &str = r#"<?xml version="1.0"?>
<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events"><instrumentation><events>
<provider name="Shop" guid="{11111111-2222-3333-4444-555555555555}">
  <maps>
    <valueMap name="Kinds"><map value="0x1" message="$(string.book)"/></valueMap>
    <bitMap name="Options"><map value="1" message="$(string.gift)"/><map value="4" message="$(string.fast)"/></bitMap>
  </maps>
  <templates><template tid="T">
    <data name="Count" inType="win:UInt16"/>
    <struct name="Lines" count="Count">
      <data name="Kind" inType="win:UInt32" map="Kinds"/><data name="Size" inType="win:UInt8"/><data name="Name" inType="win:AnsiString" length="Size"/>
    </struct>
    <data name="Options" inType="win:UInt32" map="Options"/>
  </template></templates>
  <events><event value="1" task="Order" opcode="win:Start" template="T"/></events>
</provider></events></instrumentation>
<localization><resources culture="en-US"><stringTable>
  <string id="book" value="Book"/><string id="gift" value="Gift"/><string id="fast" value="Fast"/>
</stringTable></resources></localization></instrumentationManifest>"#;

/// With the manifest logged at the end, in pieces, if there is one.
pub fn with_manifest(manifest: &str) -> Vec<u8> {
    let (mut machine, thread) = machine();
    machine.event(thread, &Event::of(SHOP, 1), order_payload());
    let pieces: Vec<&[u8]> = manifest.as_bytes().chunks(400).collect();
    for (number, piece) in pieces.iter().enumerate().rev() {
        machine.after(ms(1)).event(
            thread,
            &Event::of(SHOP, 65534),
            fields().raw(&[1, 1, 0, 0x5B]).u16(pieces.len() as u16).u16(number as u16).raw(piece),
        );
    }
    machine.finish().0
}

#[test]
fn a_manifest_comes_from_an_eventsource_or_from_the_user() {
    let expected = json!([["Order/Start", order(), false]]);
    assert_eq!(decoded(&Bench::with(&with_manifest(MANIFEST))), expected);
    let in_utf16 = fields().u16(0xFEFF).wide_text(&MANIFEST.replace("?>", r#" encoding="UTF-16"?>"#)).bytes;
    for file in [MANIFEST.as_bytes(), &in_utf16, &in_utf16[2..]] {
        let bench = Bench::with(&with_manifest(""));
        assert_eq!(decoded(&bench), json!([["1", null, true]]));
        bench.write("shop.man", file);
        bench.ok("ingest trace.etl --lake lake --manifest shop.man").says(&["replaced"]);
        bench.ok("ingest trace.etl --lake lake").says(&["present"]);
        assert_eq!(decoded(&bench), expected);
    }
}

#[test]
fn a_users_bad_manifest_is_an_error_that_names_the_file_and_the_cause() {
    let bench = Bench::with(&with_manifest(""));
    let flaws = [
        ("</events></instr", "</instr", "XML"),
        ("win:UInt8", "win:Byte", "inType win:Byte"),
        (r#"count="Count""#, r#"count="N""#, "'N'"),
        ("guid=", "id=", "provider"),
    ];
    for (right, wrong, cause) in flaws {
        bench.write("shop.man", MANIFEST.replace(right, wrong).as_bytes());
        bench.fails("ingest trace.etl --lake lake --manifest shop.man", 1, &["shop.man", cause]);
    }
}

#[test]
fn a_hostile_schema_costs_only_its_own_events() {
    let (mut machine, thread) = machine();
    let structure =
        |first, members, count| Property { name: "s", flags: 1, types: (first, members), count, ..Property::default() };
    let nothing = Property::of("n", 0);
    let doubling: Vec<Property> =
        (0..30).map(|index| structure((index / 2 + 1) * 2, 2, 1)).chain([nothing; 2]).collect();
    let schemas: [&[Property]; 5] = [
        &[structure(0, 1, 1)],
        &[structure(1, 1, 65535), structure(2, 1, 65535), Property { count: 65535, ..nothing }],
        &[Property { flags: 4, count: 0, ..Property::of("own count", 8) }],
        &[structure(60000, 60000, 1)],
        &doubling,
    ];
    for (id, properties) in (10..).zip(schemas) {
        machine.embed_schema(&Event::of(SHOP, id), ["Shop", "Bad", ""], properties, 1);
        machine.after(ms(1)).event(thread, &Event::of(SHOP, id), fields().u32(u32::MAX));
    }
    let deep = (0..3000).fold(fields(), |schema, _| schema.narrow_text("s").raw(&[0x98, 1]));
    machine.after(ms(1)).event(thread, &Event::tracelogging("Shop", "Deep", deep), fields().u8(1));
    for (provider, xml) in (1..).zip([
        "<a>".repeat(20_000),
        r#"<!DOCTYPE a [<!ENTITY b "&b;&b;">]><a>&b;</a>"#.to_owned(),
        "<a b='\"'>".repeat(6000),
    ]) {
        machine.event(
            thread,
            &Event::of(provider, 65534),
            fields().raw(&[1, 1, 0, 0x5B]).u16(1).u16(0).raw(xml.as_bytes()),
        );
    }
    machine.after(ms(1)).event(
        thread,
        &Event::tracelogging("Shop", "Good", fields().narrow_text("n").u8(4)),
        fields().u8(5),
    );
    let bench = Bench::of(machine);
    assert_eq!(bench.sql("SELECT count(*), count(payload), max(fields['n']) FROM events"), json!([[10, 9, "5"]]));
}

#[test]
fn providers_are_chosen_by_name_or_guid_and_the_lake_says_so() {
    let bench = Bench::new();
    let events = "SELECT count(*), max(providers_kept) FROM events JOIN traces USING (trace_id)";
    bench.ingest("trace.etl", &tracelogging(), "--providers SHOP,typo").says(&["have no events", "typo"]);
    assert_eq!(bench.sql(events), json!([[2, "shop,typo"]]));
    bench.ok("report events lake").says(&["--providers"]);
    bench.ok("ingest trace.etl --lake lake --force --providers {11111111-2222-3333-4444-555555555555}");
    assert_eq!(bench.report("events", "event"), json!([["0"], ["9"]]));
}

#[test]
#[cfg_attr(not(has_traces), ignore = "needs XPARQ_TRACES")]
fn a_real_trace_without_kernel_events_has_its_events_and_their_threads() {
    let real = crate::real::real_lake();
    let known =
        "SELECT provider, event, pid, tid, count(*) FROM events JOIN threads USING (thread_key, pid, tid) GROUP BY ALL";
    assert_eq!(real.sql("primitive-types", known), json!([["solar_system", "PrimitiveTypesTest", 33984, 21768, 5]]));
    // The baseline has 14:59:35.79 local time, two hours east.
    let first = real.sql("primitive-types", "SELECT min(fields['file_time_type']) FROM events");
    assert!(first[0][0].as_str().unwrap().contains(":59:35.79"), "{first}");
}
