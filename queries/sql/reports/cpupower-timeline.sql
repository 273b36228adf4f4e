-- Time in each idle state and at each frequency, in each interval.
-- @needs cpupower
-- @by state, cpu
-- @always type, state
-- @filters range
-- @option interval interval = 1s: The length of an interval.
-- @rows 500
-- @order start_ms
-- @column start_ms: When the interval starts.
-- @column end_ms: When it ends. The first and the last are cut to the range.
-- @column residency_ms: Time in that state.
-- @column residency_pct: That time as a share of all CPUs' time in the interval; by cpu, of that CPU's.
WITH states AS (
  SELECT $ids, greatest(start_ns, $begin_ns) AS start_ns, least(end_ns, $end_ns) AS end_ns
  FROM cpu_states
  WHERE duration_ns > 0 AND end_ns > $begin_ns AND start_ns < $end_ns
),
counted AS (SELECT $ids, bucket_ns, sum(part_ns) AS residency_ns FROM split_into_buckets(states, $interval, $origin_ns) GROUP BY ALL),
facts AS (SELECT * FROM counted UNION ALL SELECT *, 0 AS residency_ns FROM $empty_buckets(counted))
SELECT $groups, bucket_ns,
  min(start_ns) / 1e6 AS start_ms,
  min(end_ns) / 1e6 AS end_ms,
  sum(residency_ns) / 1e6 AS residency_ms,
  percent(sum(residency_ns), max(CASE WHEN $by_cpu THEN range_ns ELSE capacity_ns END)) AS residency_pct
FROM $named(facts)
GROUP BY ALL
