//! The built-in reports, and their properties that do not depend on a lake.

use std::sync::LazyLock;

use super::description::{Description, Layout, ReportOption};
use crate::error::{Error, Result};
use crate::header::parse_built_in;
use crate::sql_files::{INTERNAL, REPORTS};

static BUILT_IN: LazyLock<Vec<Description>> = LazyLock::new(|| parse_built_in(REPORTS, Description::parse));
static INTERNAL_REPORTS: LazyLock<Vec<Description>> = LazyLock::new(|| parse_built_in(INTERNAL, Description::parse));

/// One of the built-in reports.
#[derive(Clone, Debug)]
pub struct Report(pub(super) &'static Description);

impl Report {
    pub fn all() -> impl Iterator<Item = Self> {
        BUILT_IN.iter().map(Self)
    }

    pub fn named(name: &str) -> Result<Self> {
        Self::all().find(|report| report.name() == name).ok_or_else(|| {
            let names: Vec<&str> = Self::all().map(|report| report.name()).collect();
            Error::usage(format!("there is no report '{name}'; the reports are {}", names.join(", ")))
        })
    }

    /// Returns one of the queries in `sql/internal`, which only xparq itself runs.
    #[doc(hidden)]
    pub fn internal(name: &str) -> Result<Self> {
        let found = INTERNAL_REPORTS.iter().find(|report| report.name == name);
        found.map(Self).ok_or_else(|| Error::not_found(format!("there is no internal report '{name}'")))
    }

    pub fn name(&self) -> &'static str {
        self.0.name
    }

    /// What it shows, in one line.
    pub fn summary(&self) -> &'static str {
        self.0.prose.first().copied().unwrap_or_default()
    }

    /// Returns how many rows of each trace to show by default in a text table, or `None` if the report does not say.
    pub fn table_rows(&self) -> Option<usize> {
        self.0.table_rows
    }

    /// Whether its rows are the nodes of a tree.
    pub fn is_tree(&self) -> bool {
        matches!(self.0.layout, Layout::Tree { .. })
    }

    /// The options that it takes besides grouping, filters and a limit.
    pub fn options(&self) -> &'static [ReportOption] {
        &self.0.options
    }

    /// Returns the dimensions whose sums a text table shows before the single rows. Most reports have none.
    pub fn leading_groups(&self) -> Vec<String> {
        self.0.leading_groups.iter().map(|group| group.name.to_owned()).collect()
    }

    /// Returns the report that shows the same rows as a tree, which can be this one, or `None` if there is no such
    /// report.
    pub fn tree_form(&self) -> Option<Self> {
        match self.0.layout {
            Layout::Tree { .. } | Layout::Hierarchy { .. } => Some(self.clone()),
            _ => Self::named(self.0.tree_form?).ok(),
        }
    }

    /// Returns the report that answers the same question from other events, or `None` if there is no such report.
    pub fn counterpart(&self) -> Option<Self> {
        Self::named(self.0.counterpart?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_reports_refer_only_to_reports_that_exist() {
        let named =
            BUILT_IN.iter().flat_map(|report| [report.counterpart, report.tree_form, report.explains]).flatten();
        let named: Vec<&str> = named.collect();
        assert!(named.contains(&"waits-tree"));
        assert!(named.iter().all(|name| Report::named(name).is_ok()), "{named:?}");
    }

    /// The command line has one flag for all options of a name.
    #[test]
    fn options_of_one_name_have_one_type() {
        let options: Vec<&ReportOption> = BUILT_IN.iter().flat_map(|report| &report.options).collect();
        for option in &options {
            assert!(
                options.iter().all(|other| other.name != option.name || other.option_type == option.option_type),
                "{}",
                option.name
            );
        }
    }
}
