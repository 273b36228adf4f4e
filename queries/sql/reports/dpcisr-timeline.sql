-- Time in DPCs and ISRs in each interval.
-- One that spans the end of an interval gives each side its share of its exclusive time.
-- @needs interrupts
-- @by kind, module, function, cpu, process, process_name, thread
-- @always kind
-- @filters range, process, thread
-- @option interval interval = 1s: The length of an interval.
-- @rows 500
-- @order start_ms, is_sampling
-- @column start_ms: When the interval starts.
-- @column end_ms: When it ends. The first and the last are cut to the range.
-- @column count: DPCs or ISRs that ended in the interval.
-- @column total_ms: The time of DPCs or ISRs in the interval.
-- @column exclusive_ms: The same less those that interrupted them.
-- @column usage_pct: That time as a share of all CPUs' time in the interval; by cpu, of that CPU's.
WITH interrupts AS (
  SELECT *, ends_in_range AND start_ns >= greatest(last_bucket_ns, $begin_ns) AS is_in_one_bucket
  FROM (
    SELECT *, in_range(ts_ns, $from_ns, $until_ns) AS ends_in_range, bucket_of(least(ts_ns, $end_ns - 1), $interval, $origin_ns) AS last_bucket_ns
    FROM interrupts_in_range($from_ns, $until_ns, $by_kind)
  )
),
parts AS (
  SELECT *, overlap_ns(greatest(start_ns, $begin_ns), least(ts_ns, $end_ns), bucket_ns, bucket_ns + $interval) AS part_ns
  FROM (
    SELECT *, unnest(buckets(least(greatest(start_ns, $begin_ns), $end_ns - 1), least(ts_ns + 1, $end_ns), $interval, $origin_ns)) AS bucket_ns
    FROM interrupts WHERE NOT is_in_one_bucket
  )
),
counted AS (
  SELECT $ids, last_bucket_ns AS bucket_ns, count(*) AS count, sum(in_range_ns) AS total_ns, sum(exclusive_in_range_ns) * 1e0 AS exclusive_ns
  FROM interrupts WHERE is_in_one_bucket
  GROUP BY ALL
  UNION ALL
  SELECT $ids, bucket_ns, CASE WHEN ends_in_range AND bucket_ns = last_bucket_ns THEN 1 ELSE 0 END, part_ns,
    1e0 * exclusive_in_range_ns * part_ns / greatest(in_range_ns, 1)
  FROM parts
),
facts AS (SELECT * FROM counted UNION ALL SELECT *, 0 AS count, 0 AS total_ns, 0 AS exclusive_ns FROM $empty_buckets(counted))
SELECT $groups, bucket_ns,
  min(start_ns) / 1e6 AS start_ms,
  min(end_ns) / 1e6 AS end_ms,
  sum(count) AS count,
  sum(total_ns) / 1e6 AS total_ms,
  sum(exclusive_ns) / 1e6 AS exclusive_ms,
  percent(sum(exclusive_ns), max(CASE WHEN $by_cpu THEN range_ns ELSE capacity_ns END)) AS usage_pct
FROM $named(facts)
WHERE $process_filter
GROUP BY ALL
