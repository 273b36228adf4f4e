-- How long processors stayed in each idle state and at each frequency.
-- Idle and Active add up to a CPU's time, and so do its Frequency rows. Nothing counts before a CPU's
-- first change.
-- @needs cpupower
-- @by state, cpu
-- @always type, state
-- @filters range
-- @order kind, state
-- @column count: Stretches in that state with time in the range.
-- @column residency_ms: Their time, clipped to the range.
-- @column residency_pct: That time as a share of all CPUs' time in the range; by cpu, of that CPU's.
WITH facts AS (
  SELECT $ids, count(*) AS count, sum(clipped_ns(start_ns, duration_ns, $from_ns, $until_ns)) AS residency_ns
  FROM cpu_states
  WHERE touches_range(start_ns, end_ns - 1, $from_ns, $until_ns)
  GROUP BY ALL
)
SELECT $groups,
  sum(count) AS count,
  sum(residency_ns) / 1e6 AS residency_ms,
  percent(sum(residency_ns), max(CASE WHEN $by_cpu THEN range_ns ELSE capacity_ns END)) AS residency_pct
FROM $named(facts)
GROUP BY ALL
