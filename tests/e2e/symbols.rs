//! Function names from PDBs.

use std::io::{Cursor, Write};

use serde_json::{Value, json};
use xparq_simulator::{Format, Image, Machine, Stack, ms};

use crate::harness::{Bench, Outcome, pick, repository};
use crate::inputs::zip;

/// What llvm-pdbutil lists for primes.pdb.
pub struct Listing {
    pub guid: u128,
    /// The RVA and size of IsPrime.
    pub is_prime: (u64, u64),
}

pub fn listing() -> Listing {
    let text = std::fs::read_to_string(repository().join("tests/simulator/demo/symbols.txt")).unwrap();
    let words = |start: &str| text.lines().find(|line| line.starts_with(start)).unwrap().split(' ').collect::<Vec<_>>();
    let function = words("function IsPrime");
    Listing {
        guid: u128::from_str_radix(words("image primes.exe")[3], 16).unwrap(),
        is_prime: (function[2].parse().unwrap(), function[3].parse().unwrap()),
    }
}

/// A trace with one sample for each list of RVAs, root first.
pub fn trace_of(name: &str, pdb: (u128, u32), stacks: &[&[u64]]) -> Vec<u8> {
    let image = Image { pdb: Some(pdb), size: 0x100_0000, ..Image::user(name, 0x40_0000) };
    let mut machine = Machine::new(Format::default());
    let app = machine.process(100, name);
    let thread = machine.thread(app, 104);
    machine.image(app, &image);
    machine.run(0, thread);
    for rvas in stacks {
        machine
            .after(ms(1))
            .call(thread, &Stack::of(&rvas.iter().map(|&rva| image.at(rva)).collect::<Vec<_>>()))
            .sample(0);
    }
    machine.finish().0
}

pub fn primes_pdb() -> Vec<u8> {
    std::fs::read(repository().join("cli/demo/symbols/primes.pdb")).unwrap()
}

/// Ingests a sample in IsPrime with these files at hand.
fn function_with(pdb: (u128, u32), files: &[(&str, &[u8])], path: &str) -> (Value, String) {
    let bench = Bench::new();
    files.iter().for_each(|(name, bytes)| bench.write(name, bytes));
    bench.write("trace.etl", &trace_of("primes.exe", pdb, &[&[listing().is_prime.0]]));
    let stderr = bench.run_args(&["ingest", "trace.etl", "--lake", "lake", "--symbols", path]).succeeded().stderr;
    (bench.sql("SELECT function FROM frames")[0][0].clone(), stderr)
}

#[test]
fn a_pdb_is_found_loose_or_in_a_store_in_any_letter_case() {
    let guid = listing().guid;
    for place in [
        "PRIMES.PDB".to_owned(),
        format!("primes.pdb/{guid:032x}1/Primes.pdb"),
        format!("pr/primes.pdb/{guid:032X}1/primes.pdb"),
    ] {
        assert_eq!(
            function_with((guid, 1), &[(&format!("pdbs/{place}"), &primes_pdb())], "missing; srv*pdbs").0,
            "IsPrime",
            "{place}"
        );
    }
}

#[test]
fn a_pdb_of_another_build_or_a_damaged_one_is_not_used_and_is_named() {
    let (guid, pdb) = (listing().guid, primes_pdb());
    for (wanted, bytes, reason) in [
        ((guid + 1, 1), &pdb[..], "another build"),
        ((guid, 2), &pdb, "another build"),
        ((guid, 1), &pdb[..5000], "damaged"),
        ((guid, 1), b"BSJB....", "portable"),
    ] {
        let (function, stderr) = function_with(wanted, &[("pdbs/primes.pdb", bytes)], "pdbs");
        assert_eq!(function, Value::Null);
        assert!(stderr.contains("primes.pdb") && stderr.contains(reason), "{stderr}");
    }
    let files: [(&str, &[u8]); 2] = [("old/primes.pdb", b"junk"), ("new/primes.pdb", &pdb)];
    assert_eq!(function_with((guid, 1), &files, "old;new").0, "IsPrime");
}

#[test]
fn a_return_address_is_looked_up_one_byte_back_with_its_line() {
    let Listing { guid, is_prime: (start, size) } = listing();
    let bench = Bench::new();
    bench.write("pdbs/primes.pdb", &primes_pdb());
    bench.ingest("trace.etl", &trace_of("primes.exe", (guid, 1), &[&[start + size, start]]), "--symbols pdbs");
    let source = std::fs::read_to_string(repository().join("tests/simulator/demo/primes.c")).unwrap();
    let first_line = 1 + source.lines().position(|line| line.starts_with("int IsPrime")).unwrap();
    let frames = bench.sql("SELECT is_return, function, source_file, line FROM frames ORDER BY rva");
    assert_eq!(
        frames,
        json!([
            [false, "IsPrime", r"C:\demo\primes.c", first_line],
            [true, "IsPrime", r"C:\demo\primes.c", first_line + 5]
        ])
    );
    assert_eq!(bench.sql("SELECT frames FROM stacks"), json!([[["primes.exe!IsPrime", "primes.exe!IsPrime"]]]));
}

/// The streams of a plain PDB.
pub fn streams_of(pdb: &[u8]) -> Vec<Option<Vec<u8>>> {
    let words =
        |bytes: &[u8]| bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word) as usize).collect::<Vec<_>>();
    let [page, _, _, directory_size, _, list] = words(&pdb[32..56])[..] else { unreachable!() };
    let joined = |pages: &[usize], size: usize| {
        pages.iter().flat_map(|at| &pdb[at * page..][..page]).copied().take(size).collect::<Vec<u8>>()
    };
    let directory = words(&joined(&words(&joined(&[list], 4 * directory_size.div_ceil(page))), directory_size));
    let (sizes, mut pages) = directory[1..].split_at(directory[0]);
    sizes
        .iter()
        .map(|&size| (size != u32::MAX as usize).then(|| joined(pages.split_off(..size.div_ceil(page)).unwrap(), size)))
        .collect()
}

/// Written by Microsoft's own crate.
pub fn msfz_of(streams: &[Option<Vec<u8>>]) -> Vec<u8> {
    let mut writer = ms_pdb_msfz::MsfzWriter::new(Cursor::new(Vec::new())).unwrap();
    writer.reserve_num_streams(streams.len());
    for (number, stream) in
        streams.iter().enumerate().skip(1).filter_map(|(number, stream)| Some((number, stream.as_ref()?)))
    {
        writer.stream_writer(number as u32).unwrap().write_all(stream).unwrap();
    }
    writer.finish().unwrap().1.into_inner()
}

pub fn cabinet_of(pdb: &[u8]) -> Vec<u8> {
    let mut builder = cab::CabinetBuilder::new();
    builder.add_folder(cab::CompressionType::MsZip).add_file("primes.pdb");
    let mut writer = builder.build(Cursor::new(Vec::new())).unwrap();
    writer.next_file().unwrap().unwrap().write_all(pdb).unwrap();
    writer.finish().unwrap().into_inner()
}

/// Where a store keeps primes.pdb.
pub fn home() -> String {
    format!("primes.pdb/{:032X}1", listing().guid)
}

pub fn primes_trace() -> Vec<u8> {
    trace_of("primes.exe", (listing().guid, 1), &[&[listing().is_prime.0]])
}

#[test]
fn a_stores_cabinets_pointers_and_msfz_files_are_followed() {
    let (pdb, wanted) = (primes_pdb(), (listing().guid, 1));
    let forms = [
        ("PRIMES.PD_", cabinet_of(&pdb)),
        ("msfz0/primes.pdb", msfz_of(&streams_of(&pdb))),
        ("file.ptr", br"PATH:..\..\..\far\p.pdb".to_vec()),
    ];
    for (name, bytes) in forms {
        let files = [(&*format!("store/{}/{name}", home()), &bytes[..]), ("far/p.pdb", &pdb)];
        assert_eq!(function_with(wanted, &files, r#" "SRV*store" ;"#).0, "IsPrime", "{name}");
        let cut = [(files[0].0, &bytes[..bytes.len() / 2])];
        let (function, stderr) = function_with(wanted, &cut, "store");
        assert!(function.is_null() && stderr.contains("were found but not used"), "{name}: {stderr}");
    }
}

#[test]
fn a_hit_is_copied_to_the_caches_on_its_left_in_their_own_layout() {
    let bench = Bench::new();
    bench.write("two-tier/index2.txt", b"");
    bench.write(&format!("far/{}/primes.pd_", home()), &cabinet_of(&primes_pdb()));
    bench.ingest("trace.etl", &primes_trace(), "--symbols cache*two-tier;srv*near*far");
    for copy in [format!("two-tier/pr/{}/primes.pdb", home()), format!("near/{}/primes.pdb", home())] {
        assert!(std::fs::read(bench.path(&copy)).unwrap() == primes_pdb(), "{copy}");
    }
}

#[test]
fn pdbs_in_the_traces_zip_and_in_the_folder_beside_it_are_found_unasked() {
    let bench = Bench::new();
    bench.write(&format!("wpr/run.etl.NGENPDB/{}/primes.pdb", home()), &primes_pdb());
    bench.write("wpr/run.etl", &primes_trace());
    bench.write("run.zip", &zip(&[("run.etl", &primes_trace()), (r"symbols\..\..\Primes.pdb", &primes_pdb())]));
    for source in ["wpr/run.etl", "run.zip"] {
        let rows = bench.ok(&format!("report weight {source} --by function --format json")).objects();
        assert_eq!(pick(&rows, "function"), json!([["IsPrime"]]), "{source}");
    }

    bench.ingest("bare.etl", &primes_trace(), "--symbols pbds").says(&["warning: symbol path: pbds is not a folder"]);
    bench.ok("ingest run.zip --lake lake").says(&["present"]);
    assert_eq!(bench.sql("SELECT function FROM frames"), json!([["IsPrime"]]));
}

#[test]
#[cfg_attr(not(has_traces), ignore = "needs XPARQ_TRACES")]
fn the_precompiled_net_images_of_a_real_zip_resolve() {
    let real = crate::real::real_lake();
    let frames = "SELECT count(*) > 100, count(*) = count(function), max(function) FILTER (WHERE rva = 3098029) FROM frames WHERE module = 'mscorlib.ni.dll'";
    assert_eq!(real.sql("net.4.5.x86", frames), json!([[true, true, "System.String.wstrcpy(Char*, Char*, Int32)"]]));
}

#[test]
fn omap_leads_from_a_rearranged_image_back_to_the_functions() {
    let Listing { guid, is_prime: (start, size) } = listing();
    let mut streams = streams_of(&primes_pdb());
    let (first_new, moved_to) = (streams.len() as u16, 0x8000);
    // The debug information ends in a list of streams: 3 and 4 are OMAP, 5 the sections, 10 the original ones.
    let debug = streams[3].as_mut().unwrap();
    let list = debug.len() - usize::from(debug[48]);
    let sections = u16::from_le_bytes([debug[list + 10], debug[list + 11]]);
    for (place, stream) in [(3, first_new), (4, first_new + 1), (10, sections)] {
        debug[list + 2 * place..][..2].copy_from_slice(&stream.to_le_bytes());
    }
    let table = |from: u64, to: u64| {
        Some([from, to, from + size, 0].iter().flat_map(|&word| (word as u32).to_le_bytes()).collect())
    };
    streams.extend([table(moved_to, start), table(start, moved_to)]);
    let bench = Bench::new();
    bench.write("pdbs/primes.pdb", &msfz_of(&streams));
    bench.ingest("trace.etl", &trace_of("primes.exe", (guid, 1), &[&[start + 4], &[moved_to + 4]]), "--symbols pdbs");
    assert_eq!(bench.sql("SELECT function FROM frames ORDER BY rva"), json!([[null], ["IsPrime"]]));
}

#[test]
fn symbolize_adds_names_without_the_etl_and_never_loses_them() {
    let bench = Bench::with(&primes_trace());
    std::fs::remove_file(bench.path("trace.etl")).unwrap();
    let state = || {
        (bench.sql("SELECT frames FROM stacks"), bench.report("symbols", "module unresolved_frames pdb_name reason"))
    };
    assert_eq!(
        state(),
        (json!([[["primes.exe!0x1000"]]]), json!([["primes.exe", 1, "primes.pdb", "no symbol path was given"]]))
    );
    bench.ok("report weight lake --by function").says(&["100% of the weight is unresolved"]);

    bench.write("bad/primes.pdb", b"BSJB");
    bench.ok("symbolize lake --symbols bad").says(&["0 of 1 frames", "portable"]);
    assert!(state().1[0][3].as_str().unwrap().contains("portable"));
    bench.write("good/primes.pdb", &primes_pdb());
    let named = (json!([[["primes.exe!IsPrime"]]]), json!([["primes.exe", 0, "primes.pdb", null]]));
    for path in ["good", "bad", "nowhere"] {
        bench.ok(&format!("symbolize lake --symbols {path}"));
        assert_eq!(state(), named, "{path}");
    }
    assert_eq!(bench.ok("report weight lake --by function").stderr.matches("PDB").count(), 0);

    // Redoing it keeps them too, and gives what a direct ingest gives.
    let hash = bench.sql("SELECT text_hash FROM stacks");
    bench.ingest("trace.etl", &primes_trace(), "--force");
    assert_eq!((state(), bench.sql("SELECT text_hash FROM stacks")), (named, hash));
}

#[test]
fn a_batch_parses_a_pdb_once_and_later_runs_use_the_cache() {
    let (bench, Listing { guid, is_prime: (start, _) }) = (Bench::new(), listing());
    (0..8)
        .for_each(|run| bench.write(&format!("runs/{run}.etl"), &trace_of("primes.exe", (guid, 1), &[&[start + run]])));
    bench.write("pdbs/primes.pdb", &primes_pdb());
    let ingest = |lake: &str| {
        let outcome = Outcome::of(
            bench.command(&format!("ingest runs --lake {lake} --symbols pdbs")).env("_NT_SYMCACHE_PATH", "names"),
        )
        .succeeded();
        let named = bench.run_args(&[
            "sql",
            lake,
            "SELECT count(*) FROM frames WHERE function = 'IsPrime' AND line > 0",
            "--format",
            "csv",
        ]);
        (
            outcome.stderr.lines().find(|line| line.starts_with("symbols")).map(str::to_owned),
            named.stdout.lines().last().unwrap().to_owned(),
        )
    };
    let parsed_once = (Some("symbols: parsed 1 PDB(s)".to_owned()), "8".to_owned());
    assert_eq!(ingest("first"), parsed_once);
    assert_eq!(ingest("second"), (None, "8".to_owned()));
    let cached = bench.path(&format!("names/{}/names.xparqsym", home()));
    std::fs::write(&cached, &std::fs::read(&cached).unwrap()[..60]).unwrap();
    assert_eq!(ingest("after-damage"), parsed_once);
    std::fs::remove_file(bench.path("pdbs/primes.pdb")).unwrap();
    assert_eq!(ingest("without-the-pdb"), (None, "8".to_owned()));
}

#[test]
fn reports_show_inlined_functions_and_lines() {
    let bench = Bench::new();
    bench.ok("demo .");
    let of_primes = "--trace primes-slow --process primes";
    let source = std::fs::read_to_string(repository().join("tests/simulator/demo/primes.c")).unwrap();
    let call = 1 + source.lines().position(|line| line.contains("if (Divides")).unwrap();
    let rows =
        bench.report(&format!("weight {of_primes} --by inlined,line --limit 1"), "function inlined line weight_ms");
    assert_eq!(rows, json!([["IsPrime", "Divides", call, 900]]));
    let tree = bench.report(&format!("calltree {of_primes} --inlined"), "node self_ms");
    assert!(tree.as_array().unwrap().contains(&json!(["[inlined] Divides", 900])), "{tree}");
}

#[test]
fn damage_that_makes_a_reader_panic_is_only_a_warning() {
    let mut cabinet = cabinet_of(&primes_pdb());
    // The file's offset in its folder, by which the cab crate indexes without a check.
    cabinet[48..52].copy_from_slice(&(1_u32 << 24).to_le_bytes());
    let (function, stderr) = function_with((listing().guid, 1), &[("pdbs/primes.pdb", &cabinet)], "pdbs");
    assert!(function.is_null() && stderr.contains("its reader gave up") && !stderr.contains("panicked"), "{stderr}");
}
