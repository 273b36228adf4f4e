#[global_allocator]
static A: mimalloc::MiMalloc = mimalloc::MiMalloc;
fn main() {
    let a: Vec<String> = std::env::args().collect();
    let mut o = xparq_ingest::Options::default();
    o.force = true;
    o.threads = std::env::var("T").ok().map(|t| t.parse().unwrap());
    o.chunk_bytes = std::env::var("C").ok().map(|t| t.parse().unwrap());
    let i: Vec<_> = a[2..].iter().map(Into::into).collect();
    for r in xparq_ingest::ingest(&i, a[1].as_ref(), &o, &()) {
        match r {
            Ok(t) => {
                println!("{} {} {}", t.name, t.trace_id, t.record_count);
                for d in t.diagnostics {
                    println!("   {} {}", d.kind, d.message)
                }
                println!(
                    "   {:?}",
                    t.phases.iter().map(|p| (p.name, p.elapsed.as_millis(), p.serial.as_millis())).collect::<Vec<_>>()
                )
            }
            Err(e) => println!("ERR {e}"),
        }
    }
}
