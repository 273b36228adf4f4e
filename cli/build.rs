//! Takes plotly.js out of the plotly crate, for `xparq html` to put into its pages. It also tells the
//! end-to-end tests which of their outside inputs are there, so that those without are reported as ignored.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    for (variable, name) in [("XPARQ_TRACES", "has_traces"), ("XPARQ_TOOLS", "has_tools")] {
        println!("cargo::rerun-if-env-changed={variable}\ncargo::rustc-check-cfg=cfg({name})");
        if env::var_os(variable).is_some_and(|folder| !folder.is_empty()) {
            println!("cargo::rustc-cfg={name}");
        }
    }
    // The crate gives it as the first of two script elements. The second, for formulas, is not needed.
    let elements = plotly::Plot::offline_js_sources();
    let script = elements.split_once('>').and_then(|(_, rest)| rest.split_once("</script>"));
    let (script, _) =
        script.filter(|(script, _)| script.contains("plotly.js v")).ok_or("the plotly crate has changed")?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("plotly.js"), script)?)
}
