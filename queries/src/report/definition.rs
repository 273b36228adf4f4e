//! A report's .sql file. Its opening comment is its manual and declares what it takes:
//!
//! ```text
//! -- One line that says what it shows.
//! -- More lines for the manual.
//! -- @needs samples                    events without which it cannot answer
//! -- @reads events                     tables of which it warns if they were not ingested whole
//! -- @notes cpu_times_differ           diagnostics that it repeats, though they are only notes
//! -- @by process, module               the dimensions that --by accepts
//! -- @default process                  those used without --by
//! -- @always kind                      those used in any case
//! -- @filters range, process, thread   the filters that apply
//! -- @option NAME TYPE [= VALUE]: ...  a flag of its own: time, text, flag, or metrics
//! -- @order weight_ms DESC             the order of each trace's rows
//! -- @tree COLUMN                      or: the rows are a tree, whose nodes weigh so much
//! -- @stacks stack                     stacks that `report` gives as NAME_place
//! -- @ungrouped-stacks stack           the same, only without --by
//! -- @column NAME [if X] [last]: ...   a column, or one only with the dimension X, or if `grouped` or
//!                                      `ungrouped`; `last` puts it after the stacks
//! -- @leads process, state             a table for people shows these groups before the single rows
//! -- @metric NAME UNIT [cause] [sum] [of KIND]: ...  a metric of `report metrics`; see `compare`
//! -- @shows functions                  it warns if much weight has no function, whatever --by says
//! -- @rows 500                         how many rows a table for people shows unasked
//! -- @warn COLUMN NEED: ...            said if the column is above 0 in any row, with advice if a trace lacks NEED
//! ```

use super::dimensions::dimension;
use crate::error::{Error, Result};
use crate::sql_files::{CHECKS, REPORTS};
use crate::sql_text::split_header;

/// One of the built-in reports.
#[derive(Clone, Debug)]
pub struct Report {
    name: &'static str,
    header: Vec<&'static str>,
    pub(super) body: &'static str,
}

pub(super) struct OwnOption {
    pub name: &'static str,
    pub kind: &'static str,
    pub default: Option<&'static str>,
    pub meaning: &'static str,
}

impl Report {
    pub fn all() -> impl Iterator<Item = Self> {
        REPORTS.iter().map(Self::parse)
    }

    fn parse(&(name, text): &(&'static str, &'static str)) -> Self {
        let (header, body) = split_header(text);
        Self { name, header, body }
    }

    /// One of those that only xparq itself runs.
    pub(super) fn check_named(name: &str) -> Result<Self> {
        let found = CHECKS.iter().find(|check| check.0 == name);
        found.map(Self::parse).ok_or_else(|| Error::new(format!("there is no check '{name}'")))
    }

    pub(super) fn is_check(&self) -> bool {
        CHECKS.iter().any(|check| check.0 == self.name)
    }

    /// The groups that a table for people shows before the single rows; none for most reports.
    pub fn leading_groups(&self) -> Vec<String> {
        self.list("leads").map(str::to_owned).collect()
    }

    pub fn named(name: &str) -> Result<Self> {
        Self::all().find(|report| report.name == name).ok_or_else(|| {
            let names: Vec<&str> = Self::all().map(|report| report.name).collect();
            Error::usage(format!("there is no report '{name}'; the first argument is one of {}", names.join(", ")))
        })
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it shows, in one line.
    pub fn summary(&self) -> &'static str {
        self.header.first().copied().unwrap_or_default()
    }

    /// What it shows and takes, and its columns, in Markdown.
    pub fn manual(&self) -> String {
        let prose: Vec<&str> = self.header.iter().copied().filter(|line| !line.starts_with('@')).collect();
        let mut manual = format!("{}\n\n", prose.join("\n"));
        let code = |directive| self.list(directive).map(|item| format!("`{item}`")).collect::<Vec<_>>().join(", ");
        if let Some(need) = self.need() {
            manual += &format!("- Needs {} (xperf flags `{}`).\n", need.description, need.flags);
        }
        if self.list("by").next().is_some() {
            let default =
                Some(code("default")).filter(|names| !names.is_empty()).map(|names| format!("; by default {names}"));
            manual += &format!("- `--by` takes {}{}.\n", code("by"), default.unwrap_or_default());
        }
        if self.list("always").next().is_some() {
            let always = self.list("always").filter_map(dimension).flat_map(|always| always.own);
            let columns: Vec<String> = always.map(|column| format!("`{column}`")).collect();
            manual += &format!("- Rows are always by {}.\n", columns.join(" and "));
        }
        let filters: Vec<String> = self.list("filters").map(|filter| format!("`--{filter}`")).collect();
        if !filters.is_empty() {
            manual += &format!("- Filters: {}.\n", filters.join(", "));
        }
        for OwnOption { name, kind, default, meaning } in self.options() {
            let value = if kind == "flag" { String::new() } else { format!(" {}", kind.to_uppercase()) };
            let default = default.filter(|value| !value.is_empty()).map(|value| format!(" By default {value}."));
            manual += &format!("- `--{name}{value}`: {meaning}{}\n", default.unwrap_or_default());
        }
        manual = format!("{}\n\n| Column | Meaning |\n|---|---|\n", manual.trim_end());
        for (words, meaning) in self.described("column") {
            let when = match words.get(2) {
                Some(&"grouped") => "With `--by`. ",
                Some(&"ungrouped") => "Without `--by`. ",
                _ => "",
            };
            manual += &format!("| `{}` | {when}{meaning} |\n", words[0]);
        }
        for (words, meaning) in self.described("metric") {
            manual += &format!("| metric `{}` | {meaning} In {}. |\n", words[0], words[1].replace("count", "numbers"));
        }
        if self.tree_weight().is_some() {
            manual += "| `depth`, `node`, `path` | The node's level and name, and the way to it from the root. Rows are in depth-first order. |\n";
        }
        for stack in self.list("ungrouped-stacks").chain(self.list("stacks")) {
            manual += &format!("| `{stack}` | A stack, root first. |\n");
        }
        manual
    }

    /// How many rows of each trace suit a table for people, if the report says.
    pub fn table_rows(&self) -> Option<usize> {
        self.directives("rows").next()?.parse().ok()
    }

    pub(super) fn tree_weight(&self) -> Option<&'static str> {
        self.directives("tree").next()
    }

    /// A timeline's intervals are those of one trace.
    pub(super) fn is_timeline(&self) -> bool {
        self.options().any(|option| option.name == "interval")
    }

    pub(super) fn directives(&self, name: &str) -> impl Iterator<Item = &'static str> {
        self.header.iter().filter_map(move |line| line.strip_prefix('@')?.strip_prefix(name)?.strip_prefix(' '))
    }

    pub(super) fn list(&self, name: &str) -> impl Iterator<Item = &'static str> {
        self.directives(name).flat_map(|items| items.split(", "))
    }

    /// Directives of the form `WORDS: text`.
    pub(crate) fn described(&self, name: &str) -> impl Iterator<Item = (Vec<&'static str>, &'static str)> {
        self.directives(name)
            .filter_map(|line| line.split_once(": "))
            .map(|(words, text)| (words.split(' ').collect(), text))
    }

    pub(super) fn options(&self) -> impl Iterator<Item = OwnOption> {
        self.described("option").filter_map(|(words, meaning)| match words[..] {
            [name, kind] => Some(OwnOption { name, kind, default: None, meaning }),
            [name, kind, "="] => Some(OwnOption { name, kind, default: Some(""), meaning }),
            [name, kind, "=", default] => Some(OwnOption { name, kind, default: Some(default), meaning }),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::needs::Need;
    use super::{Report, dimension};

    #[test]
    fn every_name_in_a_directive_is_known() {
        for report in Report::all() {
            let mut dimensions = ["by", "default", "always"].into_iter().flat_map(|name| report.list(name));
            assert!(dimensions.all(|name| dimension(name).is_some()), "{}", report.name);
            assert!(report.described("warn").all(|(words, _)| Need::named(words[1]).is_some()), "{}", report.name);
            assert!(report.list("reads").all(|name| xparq_schema::table(name).is_some()), "{}", report.name);
            assert_eq!(report.need().is_some(), report.list("needs").count() == 1, "{}", report.name);
        }
    }
}
