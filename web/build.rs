//! Takes plotly.js out of the plotly crate, so that pages can embed it.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    // The crate gives it as the first of two script elements. The second, for formulas, is not needed.
    let elements = plotly::Plot::offline_js_sources();
    let script = elements.split_once('>').and_then(|(_, rest)| rest.split_once("</script>"));
    let (script, _) =
        script.filter(|(script, _)| script.contains("plotly.js v")).ok_or("the plotly crate has changed")?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("plotly.js"), script)?)
}
