//! Function names from PDBs.

use serde_json::{Value, json};
use xparq_simulator::{Format, Image, Machine, Stack, ms};

use crate::harness::{Bench, repository};

/// What llvm-pdbutil lists for primes.pdb.
struct Listing {
    guid: u128,
    /// The RVA and size of IsPrime.
    is_prime: (u64, u64),
}

fn listing() -> Listing {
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

fn primes_pdb() -> Vec<u8> {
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

#[test]
fn a_precompiled_net_images_pdb_resolves_though_it_has_no_section_headers() {
    let Some(folder) = crate::real::traces_folder() else { return };
    let mut archive = zip::ZipArchive::new(std::fs::File::open(folder.join("net.4.5.x86.etl.zip")).unwrap()).unwrap();
    let (bench, mut pdb) = (Bench::new(), Vec::new());
    std::io::copy(&mut archive.by_index(1).unwrap(), &mut pdb).unwrap();
    bench.write("pdbs/mscorlib.ni.pdb", &pdb);
    // The function starts 45 bytes before 3,098,029.
    let identity = (0x51e29341_44ba_1562_8ba5_a31be2dae7dc, 1);
    bench.ingest(
        "trace.etl",
        &trace_of("mscorlib.ni.dll", identity, &[&[3_098_029], &[3_097_984], &[3_097_983]]),
        "--symbols pdbs",
    );
    let is_wstrcpy = "SELECT function = 'System.String.wstrcpy(Char*, Char*, Int32)' FROM frames ORDER BY rva";
    assert_eq!(bench.sql(is_wstrcpy), json!([[false], [true], [true]]));
}
