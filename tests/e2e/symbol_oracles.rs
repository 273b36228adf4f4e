//! Names and lines against LLVM's tools.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::harness::Bench;
use crate::symbols::trace_of;
use crate::tools::{Tools, tools};

/// `function`, `source_file`, `line` and `inlined` at each RVA, by the PDB `STEM.pdb` in the bench.
fn ours(bench: &Bench, tools: &Tools, stem: &str, rvas: &[u64]) -> Vec<Value> {
    let summary = tools.run(bench, &format!("llvm-pdbutil dump --summary {stem}.pdb"));
    let value =
        |key| summary.lines().find_map(|line| line.trim().strip_prefix(key)).unwrap().replace(['{', '}', '-', ' '], "");
    let identity = (u128::from_str_radix(&value("GUID:"), 16).unwrap(), value("Age:").parse().unwrap());
    let stacks: Vec<&[u64]> = rvas.chunks(1).collect();
    bench.ingest("trace.etl", &trace_of(&format!("{stem}.dll"), identity, &stacks), "--symbols .");
    bench.objects("SELECT function, source_file, line, inlined FROM frames ORDER BY rva")
}

#[test]
#[cfg_attr(not(all(has_tools, has_traces)), ignore = "needs XPARQ_TRACES and XPARQ_TOOLS")]
fn a_pdb_of_microsofts_linker_agrees_with_llvm_pdbutil() {
    let (tools, traces) = (tools(), crate::real::traces_folder());
    let bench = Bench::new();
    bench.write("CppCon.pdb", &std::fs::read(traces.join("CppCon.pdb")).unwrap());
    let dump = |what| tools.run(&bench, &format!("llvm-pdbutil dump {what} CppCon.pdb"));
    let hexadecimal = |text: &str| u64::from_str_radix(text, 16).unwrap();
    let sections: Vec<u64> = dump("--section-headers")
        .lines()
        .filter_map(|line| Some(hexadecimal(line.trim().strip_suffix(" virtual address")?)))
        .collect();
    let (mut functions, mut name) = (BTreeMap::<u64, (u64, Vec<String>)>::new(), None);
    for line in dump("--symbols").lines() {
        if line.contains("PROC32") {
            name = line.split_once('`').map(|(_, rest)| rest[..rest.len() - 1].to_owned());
        } else if let Some((place, size)) =
            line.split_once("addr = ").and_then(|(_, rest)| rest.split_once(", code size = "))
        {
            let (section, offset) = place.split_once(':').unwrap();
            let start = sections[section.parse::<usize>().unwrap() - 1] + offset.parse::<u64>().unwrap();
            functions.entry(start).or_insert((start + size.parse::<u64>().unwrap(), Vec::new())).1.extend(name.take());
        }
    }
    let (mut lines, mut file, mut base) = (BTreeMap::<u64, Vec<(String, u64)>>::new(), String::new(), 0);
    for text in dump("-l").lines().map(str::trim) {
        if let Some((path, _)) = text.split_once(" (MD5").or(text.split_once(" (SHA")) {
            file = path.to_owned();
        } else if text.contains("line/addr entries") {
            base = sections[hexadecimal(&text[..4]) as usize - 1];
        } else if text.starts_with(|first: char| first.is_ascii_digit()) {
            for pair in text.replace('!', " ").split_whitespace().collect::<Vec<_>>().chunks(2) {
                lines
                    .entry(base + hexadecimal(pair[1]))
                    .or_default()
                    .extend(pair[0].parse().map(|line| (file.clone(), line)));
            }
        }
    }
    let function_at =
        |rva: u64| functions.range(..=rva).next_back().filter(|(_, (end, _))| rva < *end).map(|(_, (_, names))| names);
    lines.retain(|&rva, places| !places.is_empty() && function_at(rva).is_some());
    assert!(lines.len() > 300, "{}", lines.len());
    let rvas: Vec<u64> = lines.keys().copied().collect();
    for (row, (&rva, places)) in ours(&bench, &tools, "CppCon", &rvas).iter().zip(&lines) {
        // The linker folds equal functions, so an address can have several names and lines.
        assert!(
            function_at(rva).unwrap().iter().any(|name| row["function"] == *name),
            "{rva:#x}: {row} against {:?}",
            function_at(rva)
        );
        assert!(
            places.iter().any(|(file, line)| row["source_file"] == *file && row["line"] == *line),
            "{rva:#x}: {row} against {places:?}"
        );
    }
}

const PROGRAM: &str = "
volatile int sink;
namespace shop {
struct Cart {
  __attribute__((always_inline)) int tax(int price) { sink = price; return price / 7 + sink; }
  __attribute__((always_inline)) int gross(int price) {
    sink += 3;
    return price + tax(price);
  }
  int total(int count);
};
int Cart::total(int count) {
  int sum = 0;
  for (int item = 0; item < count; item++)
    sum += gross(item);
  return sum;
}
template <class T> __attribute__((noinline)) T twice(T value) { sink = 1; return value + value; }
int checkout(int count) { return twice(Cart().total(count)); }
}";

#[test]
#[cfg_attr(not(has_tools), ignore = "needs XPARQ_TOOLS")]
fn every_byte_of_an_optimised_program_agrees_with_llvm_symbolizer() {
    let tools = tools();
    for target in ["x86_64", "i686"] {
        let bench = Bench::new();
        bench.write("shop.cpp", PROGRAM.as_bytes());
        tools
            .run(&bench, &format!("clang --target={target}-pc-windows-msvc -O1 -g -gcodeview -c shop.cpp -o shop.obj"));
        tools.run(&bench, "lld-link /dll /noentry /nodefaultlib /debug /out:shop.dll /pdb:shop.pdb shop.obj");
        let rvas: Vec<u64> = (0x1000..0x1200).collect();
        let addresses: Vec<String> = rvas.iter().map(|rva| format!("{rva:#x}")).collect();
        let theirs = tools.run(
            &bench,
            &format!("llvm-symbolizer --obj=shop.dll --relative-address --output-style=JSON {}", addresses.join(" ")),
        );
        let (theirs, mut deepest, mut compared) = (serde_json::from_str::<Vec<Value>>(&theirs).unwrap(), 0, 0);
        for ((row, answer), next) in ours(&bench, &tools, "shop", &rvas).iter().zip(&theirs).zip(&theirs[1..]) {
            let frames: Vec<&Value> = answer["Symbol"].as_array().unwrap().iter().rev().collect();
            // Between functions, neither has a line.
            if frames[0]["Line"] == 0 || row["line"].is_null() {
                continue;
            }
            // LLVM demangles the outer function with its types.
            let name = |frame: &Value| {
                frame["FunctionName"]
                    .as_str()
                    .unwrap()
                    .split('(')
                    .next()
                    .unwrap()
                    .rsplit(' ')
                    .next()
                    .unwrap()
                    .to_owned()
            };
            // Where two lines start at one byte, LLVM gives the empty one there, and the other from the next byte on.
            let next_line = &next["Symbol"].as_array().unwrap().last().unwrap()["Line"];
            let starts_function = answer["Address"].as_str().unwrap().ends_with('0') && *next_line == row["line"];
            let line = if starts_function { next_line } else { &frames[0]["Line"] };
            let inlined: Vec<String> = frames[1..].iter().map(|frame| name(frame)).collect();
            assert_eq!(
                *row,
                json!({ "function": name(frames[0]), "source_file": frames[0]["FileName"], "line": line, "inlined": inlined }),
                "{answer}"
            );
            (deepest, compared) = (deepest.max(inlined.len()), compared + 1);
        }
        assert!(deepest >= 2 && compared > 100, "{target}: {deepest} {compared}");

        // Without debug information there are only public symbols, which are mangled.
        tools.run(&bench, &format!("clang --target={target}-pc-windows-msvc -O1 -c shop.cpp -o shop.obj"));
        tools.run(&bench, "lld-link /dll /noentry /nodefaultlib /debug /out:shop.dll /pdb:shop.pdb shop.obj");
        std::fs::remove_dir_all(bench.path("lake")).unwrap();
        assert_eq!(ours(&bench, &tools, "shop", &[0x1001])[0]["function"], "shop::Cart::total");
    }
}
