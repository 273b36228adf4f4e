//! The waits that most look like stalls, each with what its chain adds up to.

use anyhow::Result;
use xparq_queries::Lake;

use super::tables::{Object, number, options, report};

const WAITS: usize = 6;

pub struct Wait {
    /// A row of `report longest-waits`.
    pub row: Object,
    /// The rows of `report wait-chain` by thread, state, reason and stack, the heaviest first.
    pub chain: Vec<Object>,
}

pub fn longest_waits(lake: &Lake) -> Result<Vec<Wait>> {
    let with_chain = |row: Object| {
        let mut options = options("thread,state,wait_reason,stack", None);
        options.threads.extend(row["tid"].as_u64().map(|tid| tid as u32));
        options.parameters.insert("at".to_owned(), format!("{:.0}ns", number(&row, "start_ms") * 1e6));
        Ok(Wait { chain: report(lake, "wait-chain", &options)?, row })
    };
    let waits = report(lake, "longest-waits", &options("", Some(WAITS)))?;
    waits.into_iter().filter(|row| row["kind"] != "Idle").map(with_chain).collect()
}
