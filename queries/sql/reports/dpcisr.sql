-- Time in DPCs and ISRs, by driver.
-- DPCs and ISRs always have rows of their own; by kind, so do timer and threaded DPCs. The profiler's
-- own interrupt is shown apart, at the end.
-- --process and --thread choose by the thread that was interrupted, which takes context switches.
-- @needs interrupts
-- @by kind, module, function, cpu, process, process_name, thread
-- @default module
-- @always kind
-- @filters range, process, thread
-- @order is_sampling, total_ms DESC
-- @column count: DPCs or ISRs with time in the range.
-- @column total_ms: Their time from start to end, clipped to the range.
-- @column exclusive_ms: The same less the DPCs and ISRs that interrupted them.
-- @column max_ms: The longest from start to end.
-- @column usage_pct: exclusive_ms as a share of all CPUs' time in the range; by cpu, of that CPU's.
WITH facts AS (
  SELECT $ids, count(*) AS count, sum(in_range_ns) AS total_ns,
    sum(exclusive_in_range_ns) AS exclusive_ns, max(in_range_ns) AS max_ns
  FROM interrupts_in_range($from_ns, $until_ns, $by_kind)
  GROUP BY ALL
)
SELECT $groups,
  sum(count) AS count,
  sum(total_ns) / 1e6 AS total_ms,
  sum(exclusive_ns) / 1e6 AS exclusive_ms,
  max(max_ns) / 1e6 AS max_ms,
  percent(sum(exclusive_ns), max(CASE WHEN $by_cpu THEN range_ns ELSE capacity_ns END)) AS usage_pct
FROM $named(facts)
WHERE $process_filter
GROUP BY ALL
