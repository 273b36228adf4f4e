//! Checks the options against what a report declares.

use minijinja::Value;

use super::definition::OwnOption;
use super::dimensions::{Dimension, dimension};
use super::options::parse_duration_ns;
use super::template::Context;
use super::{Report, ReportOptions};
use crate::error::{Error, Result};
use crate::sql_text::quote;

impl Report {
    /// Refuses options that this report would otherwise have to ignore.
    pub fn check(&self, options: &ReportOptions) -> Result<()> {
        let used = [
            ("range", options.range.is_some()),
            ("process", !options.processes.is_empty()),
            ("thread", !options.threads.is_empty()),
        ];
        let unfiltered = used
            .into_iter()
            .filter(|(filter, is_used)| *is_used && !self.list("filters").any(|known| known == *filter));
        let unknown =
            options.parameters.keys().map(String::as_str).filter(|name| !self.options().any(|own| own.name == *name));
        if let Some(flag) = unfiltered.map(|(filter, _)| filter).chain(unknown).next() {
            return Err(Error::usage(format!("report {} does not take --{flag}", self.name())));
        }
        if options.parameters.contains_key("start") != options.parameters.contains_key("stop") {
            return Err(Error::usage("--start and --stop go together"));
        }
        self.summary_of(options)?;
        self.dimensions(options)?;
        self.own_options(options).map(drop)
    }

    pub(super) fn dimensions(&self, options: &ReportOptions) -> Result<Vec<&'static Dimension>> {
        if self.name() == "summary" {
            return Ok(Vec::new());
        }
        let groups = self.list("by").next().is_some();
        let takes_tags = groups && !self.is_timeline();
        let asked: Vec<&str> =
            options.by.iter().map(String::as_str).filter(|name| !(takes_tags && name.starts_with("tag:"))).collect();
        if let Some(unknown) = asked.iter().find(|name| !self.list("by").any(|known| known == **name)) {
            let known: Vec<&str> = self.list("by").chain(takes_tags.then_some("tag:KEY")).collect();
            let takes = if groups { format!("it takes {}", known.join(", ")) } else { "it takes no --by".to_owned() };
            return Err(Error::usage(format!("report {} cannot group by '{unknown}'; {takes}", self.name())));
        }
        let implied = self.list("always").chain(self.list("default").filter(|_| options.by.is_empty()));
        Ok(implied.filter_map(dimension).chain(asked.into_iter().filter_map(dimension)).collect())
    }

    pub(super) fn own_options(&self, options: &ReportOptions) -> Result<Context> {
        let bind = |OwnOption { name, kind, default, .. }| {
            let refuse =
                |expected: &str| Error::usage(format!("report {} needs --{name} with {expected}", self.name()));
            let given = options.parameters.get(name).map(String::as_str);
            let value = match (kind, given.or(default)) {
                ("flag", _) => Value::from(given.is_some()),
                (_, Some("")) if given.is_none() => Value::from(()),
                ("metrics", Some(names)) => {
                    let known: Vec<&str> = self.described("metric").map(|(words, _)| words[0]).collect();
                    let check = |name: &str| known.contains(&name.trim()).then(|| name.trim().to_owned());
                    let names: Option<Vec<String>> = names.split(',').map(check).collect();
                    names.ok_or_else(|| refuse(&format!("some of {}", known.join(", "))))?.into()
                }
                ("time", text) => text
                    .and_then(parse_duration_ns)
                    .filter(|&ns| ns > 0 || name != "interval")
                    .ok_or_else(|| refuse("a time such as 200ms"))?
                    .into(),
                (_, text) => quote(text.ok_or_else(|| refuse("a value"))?).into(),
            };
            Ok((name.replace('-', "_"), value))
        };
        self.options().map(bind).collect()
    }
}
