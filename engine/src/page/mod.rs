//! Builds self-contained HTML pages. This module gathers the data from the reports, and the scripts in `web/` draw it.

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
use xparq_web::{CHART_LIBRARY, SCRIPTS, STYLE};

use crate::comparison::Comparison;
use crate::error::Error;
use crate::lake::Lake;

/// Chromium compiles a script with this first line in one pass, which is quicker for a large script.
const COMPILE_HINT: &str = "//# allFunctionsCalledOnLoad";
/// This policy keeps the page from loading or sending anything, even if a name from a trace were ever run as a script.
const CONTENT_SECURITY_POLICY: &str =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:";

/// An HTML page that needs no other file and no network.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page {
    pub html: String,
    /// The warnings about the data on the page.
    pub warnings: Vec<Warning>,
}

impl Page {
    fn new((data, warnings): (Value, Vec<Warning>)) -> Self {
        Self { html: html(&data), warnings }
    }
}

impl Lake {
    /// Builds the page of a single trace, with findings, graphs over time, flame graphs and tables. It fails unless
    /// exactly one trace is chosen.
    pub fn trace_page(&self) -> Result<Page, Error> {
        trace::data(&self.memoizing()).map(Page::new)
    }

    /// Builds a page that plots each metric against the values of the tag `across`. The default tag is `build`; if no
    /// trace has that, each trace is its own step on the axis. Traces that differ in the tags `within` get separate
    /// graphs. `options` are passed to the report `metrics`.
    pub fn trends_page(&self, across: Option<&str>, within: &[String], options: &ReportOptions) -> Result<Page, Error> {
        trends::data(self, across, within, options).map(Page::new)
    }

    /// Builds the page of a comparison, with the ranked changes and a differential flame graph. `comparison` must come
    /// from this lake.
    pub fn comparison_page(&self, comparison: &Comparison) -> Result<Page, Error> {
        comparison::data(self, comparison).map(Page::new)
    }
}

fn html(data: &Value) -> String {
    // Escaping every `<` keeps text from a trace from closing the script element or opening a comment in it.
    let data = data.to_string().replace('<', r"\u003c");
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{CONTENT_SECURITY_POLICY}">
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
