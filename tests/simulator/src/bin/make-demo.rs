//! Writes the traces that are built into `xparq demo`.

fn main() -> std::io::Result<()> {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../cli/demo");
    xparq_simulator::demo::traces().iter().try_for_each(|(name, bytes)| std::fs::write(folder.join(name), bytes))
}
