//! Lists the .sql files, so that adding a report, metric, function or view needs no change in Rust.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=sql");
    let mut code = String::new();
    for folder in ["checks", "functions", "metrics", "reports", "views"] {
        let mut files: Vec<String> = Vec::new();
        for entry in fs::read_dir(Path::new("sql").join(folder))? {
            files.extend(entry?.file_name().to_string_lossy().strip_suffix(".sql").map(str::to_owned));
        }
        files.sort();
        writeln!(code, "pub const {}: &[(&str, &str)] = &[", folder.to_uppercase())?;
        for name in files {
            writeln!(
                code,
                r#"("{name}", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/sql/{folder}/{name}.sql"))),"#
            )?;
        }
        writeln!(code, "];")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("sql_files.rs"), code)?)
}
