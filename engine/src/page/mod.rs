//! Self-contained HTML pages. Rust gathers the data from the reports, and the scripts in `web/` draw it.

mod comparison;
mod findings;
mod flame;
mod reports;
mod tables;
mod timeline;
mod trace;
mod trends;
mod waits;

use serde_json::Value;
use xparq_lake::Warning;
use xparq_queries::ReportOptions;

use crate::comparison::Comparison;
use crate::error::Error;
use crate::lake::Lake;

const CHART_LIBRARY: &str = include_str!(concat!(env!("OUT_DIR"), "/plotly.js"));
const STYLE: &str = include_str!("../../../web/page.css");
const SCRIPTS: [&str; 6] = [
    include_str!("../../../web/elements.js"),
    include_str!("../../../web/charts.js"),
    include_str!("../../../web/flame.js"),
    include_str!("../../../web/trace.js"),
    include_str!("../../../web/several.js"),
    include_str!("../../../web/main.js"),
];
/// Chromium compiles a script with this first line in one pass, which is quicker for a large script.
const COMPILE_HINT: &str = "//# allFunctionsCalledOnLoad";
/// The page can load and send nothing, even if a name from a trace should ever be run as a script.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:";

/// A page that opens offline.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page {
    pub html: String,
    /// The page shows these too.
    pub warnings: Vec<Warning>,
}

impl Page {
    fn new((data, warnings): (Value, Vec<Warning>)) -> Self {
        Self { html: html(&data), warnings }
    }
}

impl Lake {
    /// The page of the one chosen trace: findings, graphs over time, flame graphs and tables.
    pub fn trace_page(&self) -> Result<Page, Error> {
        trace::data(&self.memoizing()).map(Page::new)
    }

    /// The page of each metric's trend along the tag `across`. By default that is `build`, or else each trace is a
    /// step. Traces with different values for the tags `within` get graphs of their own. `options` are those of the
    /// report `metrics`.
    pub fn trends_page(&self, across: Option<&str>, within: &[String], options: &ReportOptions) -> Result<Page, Error> {
        trends::data(self, across, within, options).map(Page::new)
    }

    /// The page of a comparison that was made of this lake: the ranked changes, and a differential flame graph.
    pub fn comparison_page(&self, comparison: &Comparison) -> Result<Page, Error> {
        comparison::data(self, comparison).map(Page::new)
    }
}

fn html(data: &Value) -> String {
    // Without a `<`, no text can end the element or open a comment in it.
    let data = data.to_string().replace('<', r"\u003c");
    format!(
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
    )
}
