/// One of xperf's actions with its options, such as `profile` with `detail`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct XperfAction {
    pub name: String,
    /// Each option's name, in lower case and without a dash, and its values.
    pub options: Vec<(String, Vec<String>)>,
}

/// The settings that xperf applies to all actions.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct XperfStyle {
    /// If this is set, `profile` lists functions and not only modules, as with xperf's `-symbols`.
    pub shows_functions: bool,
    /// If this is set, each stack is written on one line, as with xperf's `-target machine`.
    pub is_for_machine: bool,
}

impl XperfAction {
    /// Returns the action of this name, without any options.
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), options: Vec::new() }
    }

    pub(crate) fn values(&self, option: &str) -> Option<&[String]> {
        self.options.iter().find(|(name, _)| name == option).map(|(_, values)| values.as_slice())
    }

    pub(crate) fn has(&self, option: &str) -> bool {
        self.values(option).is_some()
    }

    pub(crate) fn has_any(&self, options: &[&str]) -> bool {
        options.iter().any(|option| self.has(option))
    }
}
