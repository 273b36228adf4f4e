//! The longest waits, each with its chain.

use anyhow::Result;
use xparq_queries::Lake;

use super::tables::{Object, number, options, query, report};

const WAITS: usize = 6;
const SEGMENTS: usize = 8;

/// Most long waits of a machine are of threads with nothing to do. So these are each thread's longest,
/// in the five processes that ran most, and without those for a queue's work.
const LONGEST: &str = "
    WITH busy AS (SELECT process_key FROM cswitch WHERE pid > 4 GROUP BY process_key ORDER BY sum(run_ns) DESC NULLS LAST, process_key LIMIT 5),
    longest AS (
      SELECT thread_key, max(off_cpu_ns) AS off_cpu_ns FROM cswitch JOIN busy USING (process_key)
      WHERE wait_reason <> 'WrQueue' AND off_cpu_ns > 0 GROUP BY thread_key ORDER BY 2 DESC, 1 LIMIT @
    )
    SELECT n.process_name, n.pid, n.tid, thread_name, min(wait_reason) AS wait_reason, min(last_switch_out_ns) AS start_ns, off_cpu_ns,
      bool_or(NOT readied_by_dpc) AS is_for_a_thread
    FROM cswitch JOIN longest USING (thread_key, off_cpu_ns) JOIN thread_names n USING (thread_key)
    GROUP BY ALL ORDER BY off_cpu_ns DESC, n.tid";

pub struct Wait {
    pub row: Object,
    /// Its longest segments, in time order.
    pub chain: Vec<Object>,
}

pub fn longest_waits(lake: &Lake) -> Result<Vec<Wait>> {
    let with_chain = |row: Object| {
        let mut options = options("", None);
        options.threads.extend(row["tid"].as_u64().map(|tid| tid as u32));
        let middle_ns = number(&row, "start_ns") + number(&row, "off_cpu_ns") / 2.0;
        options.parameters.insert("at".to_owned(), format!("{:.0}ns", middle_ns.max(0.0)));
        let mut chain = report(lake, "wait-chain", &options)?;
        chain.sort_by(|a, b| number(b, "duration_ms").total_cmp(&number(a, "duration_ms")));
        chain.truncate(SEGMENTS);
        chain.sort_by(|a, b| number(a, "start_ms").total_cmp(&number(b, "start_ms")));
        Ok(Wait { row, chain })
    };
    query(lake, &LONGEST.replace('@', &WAITS.to_string()))?.into_iter().map(with_chain).collect()
}
