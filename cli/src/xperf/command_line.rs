//! xperf's syntax: flags in any letter case, each followed by its values.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::exit::Usage;

const RECORDING_FLAGS: [&str; 9] = ["on", "d", "start", "stop", "m", "flush", "merge", "loggers", "providers"];

#[derive(Default)]
pub struct CommandLine {
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub symbols: bool,
    pub for_machine: bool,
    pub tolerates_losses: bool,
    pub tolerates_inversions: bool,
    /// Empty for a bare `xperf trace.etl`.
    pub actions: Vec<Action>,
}

#[derive(Default)]
pub struct Action {
    pub name: String,
    /// Lower-case names, without the dash.
    pub options: Vec<(String, Vec<String>)>,
    pub output: Option<PathBuf>,
    pub errors: Option<PathBuf>,
}

impl Action {
    pub fn values(&self, option: &str) -> Option<&[String]> {
        self.options.iter().find(|(name, _)| name == option).map(|(_, values)| values.as_slice())
    }

    pub fn has(&self, option: &str) -> bool {
        self.values(option).is_some()
    }

    pub fn has_any(&self, options: &[&str]) -> bool {
        options.iter().any(|option| self.has(option))
    }
}

impl CommandLine {
    pub fn parse(words: &[String]) -> Result<Self> {
        let mut command = Self::default();
        if let [trace] = words
            && !trace.starts_with('-')
        {
            command.inputs.push(trace.into());
            return Ok(command);
        }
        for group in words.chunk_by(|_, next| !next.starts_with('-')) {
            let Some(flag) = group[0].strip_prefix('-').map(str::to_lowercase) else {
                bail!(Usage(format!("'{}' follows no option; name traces with -i", group[0])));
            };
            let only =
                |allowed: &[&str]| group[1..].iter().all(|value| allowed.contains(&value.to_lowercase().as_str()));
            match (flag.as_str(), &group[1..], command.actions.last_mut()) {
                ("i", traces @ [_, ..], _) => command.inputs.extend(traces.iter().map(PathBuf::from)),
                ("o", [file], _) => command.output = Some(file.into()),
                ("symbols", ..) if only(&["cacheonly", "verbose"]) => command.symbols = true,
                ("target", [target], _) if only(&["human", "machine"]) => {
                    command.for_machine = target.eq_ignore_ascii_case("machine")
                }
                ("quiet", [], _) => {}
                ("tle", [], _) => command.tolerates_losses = true,
                ("tti", [], _) => command.tolerates_inversions = true,
                ("a", [name], _) => command.actions.push(Action { name: name.to_lowercase(), ..Action::default() }),
                ("ao", [file], Some(action)) => action.output = Some(file.into()),
                ("ae", [file], Some(action)) => action.errors = Some(file.into()),
                (flag, _, None) if RECORDING_FLAGS.contains(&flag) => bail!(Usage(format!(
                    "-{flag} belongs to recording, which is done with xperf or WPR on Windows; xparq reads the .etl files that they write"
                ))),
                (_, values, Some(action)) => action.options.push((flag, values.to_vec())),
                _ => bail!(Usage(format!("'{}' is not supported; `xparq xperf -help` lists what is", group.join(" ")))),
            }
        }
        if command.inputs.is_empty() {
            bail!(Usage("name a trace with -i".to_owned()));
        } else if command.actions.is_empty() {
            command.actions.push(Action { name: "dumper".to_owned(), ..Action::default() });
        }
        Ok(command)
    }
}
