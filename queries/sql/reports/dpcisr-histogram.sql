-- How long DPCs and ISRs took, in buckets that double from 1 us.
-- Each counts with its whole time from start to end, if it ends in the range.
-- @needs interrupts
-- @by kind, module, function, cpu, process, process_name, thread
-- @always kind
-- @filters range, process, thread
-- @rows 500
-- @order is_sampling, kind, up_to_us
-- @column over_us: The bucket holds times above this.
-- @column up_to_us: And up to this.
-- @column count: DPCs or ISRs in the bucket.
-- @column total_ms: Their time.
WITH facts AS (
  SELECT $ids, doublings, count(*) AS count, sum(duration_ns) AS total_ns
  FROM (
    SELECT *, CAST(ceil(log2(CAST(greatest((duration_ns + 999) / 1000, 1) AS DOUBLE))) AS BIGINT) AS doublings
    FROM interrupts_in_range($from_ns, $until_ns, $by_kind) WHERE in_range(ts_ns, $from_ns, $until_ns)
  )
  GROUP BY ALL
)
SELECT $groups, doublings,
  (1 << doublings) / 2 AS over_us,
  1 << doublings AS up_to_us,
  sum(count) AS count,
  sum(total_ns) / 1e6 AS total_ms
FROM $named(facts)
WHERE $process_filter
GROUP BY ALL
