//! Patterns such as `{build}/{test}/{run}.etl`, which match the end of a path.

use regex::Regex;
use xparq_lake::{ARCHIVE_EXTENSIONS, Tags};

use crate::error::{Error, IngestCause, Result};

pub struct TagPattern {
    keys: Vec<String>,
    expression: Regex,
}

impl TagPattern {
    pub fn new(text: &str) -> Result<Self> {
        let refuse =
            |reason: &str| Error::new(text, IngestCause::Usage(format!("is not a valid tag pattern: {reason}")));
        let literal = |text: &str| regex::escape(text).replace(r"\*\*/", "(?:.*/)?").replace(r"\*", "[^/]*");
        let with_slashes = text.replace('\\', "/");
        let mut rest = with_slashes.trim_start_matches("./").trim_matches('/');
        let mut keys = Vec::new();
        let mut expression = String::new();
        while let Some((before, after)) = rest.split_once('{') {
            let key;
            (key, rest) = after.split_once('}').ok_or_else(|| refuse("a { is not closed"))?;
            if key.is_empty() || key.contains(['{', '=', '/']) || keys.iter().any(|known| known == key) {
                return Err(refuse("each {KEY} needs a unique name without {, = or /"));
            }
            keys.push(key.to_owned());
            expression += &(literal(before) + "([^/]+?)");
        }
        if keys.is_empty() {
            return Err(refuse("it needs at least one {KEY}, as in {build}/{test}/{run}.etl"));
        }
        // A pattern that ends in a slash names folders, with any file in the last one.
        let endings = ARCHIVE_EXTENSIONS.map(regex::escape).join("|");
        let end = if with_slashes.ends_with('/') { "/[^/]+".to_owned() } else { format!("(?:{endings})?") };
        let expression = Regex::new(&format!("(?i)(?:^|/){expression}{}{end}$", literal(rest)));
        Ok(Self { keys, expression: expression.map_err(|cause| refuse(&cause.to_string()))? })
    }

    pub fn tags_of(&self, path: &str) -> Option<Tags> {
        let values = self.expression.captures(path)?;
        Some(
            self.keys
                .iter()
                .cloned()
                .zip(values.iter().skip(1).flatten().map(|value| value.as_str().to_owned()))
                .collect(),
        )
    }
}
