//! The browser's code, as texts for xparq-engine to embed. It is a crate so that `cargo package` carries these files.

pub const CHART_LIBRARY: &str = include_str!(concat!(env!("OUT_DIR"), "/plotly.js"));

pub const STYLE: &str = include_str!("page.css");

/// The scripts share one scope, and must run in this order.
pub const SCRIPTS: &[&str] = &[
    include_str!("elements.js"),
    include_str!("charts.js"),
    include_str!("flame.js"),
    include_str!("trace.js"),
    include_str!("several.js"),
    include_str!("main.js"),
];
