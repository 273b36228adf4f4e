//! Self-contained pages. Rust gathers the data from the reports; the scripts in `page/` draw it.

mod findings;
mod flame;
mod several;
mod tables;
mod timeline;
mod trace;
mod waits;

use anyhow::Result;
use serde_json::Value;

pub use self::several::{comparison_page, trends_page};
pub use self::trace::trace_page;
use crate::output::Sink;

const CHART_LIBRARY: &str = include_str!(concat!(env!("OUT_DIR"), "/plotly.js"));
const STYLE: &str = include_str!("../../page/page.css");
const SCRIPTS: [&str; 6] = [
    include_str!("../../page/elements.js"),
    include_str!("../../page/charts.js"),
    include_str!("../../page/flame.js"),
    include_str!("../../page/trace.js"),
    include_str!("../../page/several.js"),
    include_str!("../../page/main.js"),
];
/// Chromium compiles a script that starts so in one go, which is quicker for a large one.
const COMPILE_HINT: &str = "//# allFunctionsCalledOnLoad";
/// Whatever a name from a trace might get past the scripts, the page can reach nothing.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:";

pub fn write_page(data: &Value, out: &mut Sink) -> Result<()> {
    // Without a `<`, no text can end the element or open a comment in it.
    let data = data.to_string().replace('<', r"\u003c");
    Ok(write!(
        out,
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>xparq</title>
<style>{STYLE}</style>
</head>
<body>
<noscript>This page draws its graphs with JavaScript.</noscript>
<script type="application/json" id="data">{data}</script>
<script>{COMPILE_HINT}
{CHART_LIBRARY}</script>
<script>"use strict";
{}</script>
</body>
</html>
"#,
        SCRIPTS.join("\n")
    )?)
}
