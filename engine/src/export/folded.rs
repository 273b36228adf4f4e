//! Writes folded stacks. Each line is `process;root;leaf AMOUNT`, where the amount is the number of samples or the time
//! waited in microseconds.

use std::collections::BTreeMap;
use std::io::Write;

use crate::error::Result;
use crate::printable::printable;
use crate::profile::{StackSource, WeightedStack};

pub fn write(
    stacks: impl Iterator<Item = Result<WeightedStack>>,
    source: StackSource,
    out: &mut dyn Write,
) -> Result<()> {
    let is_of_waits = source == StackSource::Waits;
    let mut totals: BTreeMap<String, i64> = BTreeMap::new();
    for stack in stacks {
        let stack = stack?;
        // The format has no escape for its separator, so a semicolon in a name becomes a colon.
        let names: Vec<String> =
            [&stack.process].into_iter().chain(&stack.frames).map(|name| printable(name).replace(';', ":")).collect();
        *totals.entry(names.join(";")).or_default() += if is_of_waits { stack.ns } else { stack.count };
    }
    let amount = |total: i64| if is_of_waits { (total + 500) / 1000 } else { total };
    Ok(totals
        .into_iter()
        .filter(|(_, total)| amount(*total) > 0)
        .try_for_each(|(line, total)| writeln!(out, "{line} {}", amount(total)))?)
}
