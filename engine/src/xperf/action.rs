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
    /// `profile` gives functions, and not only modules.
    pub shows_functions: bool,
    /// `dumper` writes each stack on one line.
    pub is_for_machine: bool,
}

impl XperfAction {
    /// The action without any option.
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
