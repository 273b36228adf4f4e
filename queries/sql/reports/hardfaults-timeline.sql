-- Hard faults in each interval. A fault counts, with its whole time, in the interval in which it ends.
-- @needs faults
-- @by process, process_name, thread
-- @filters range, process, thread
-- @option interval interval = 1s: The length of an interval.
-- @rows 500
-- @order start_ms
-- @column start_ms: When the interval starts.
-- @column end_ms: When it ends. The first and the last are cut to the range.
-- @column count: Faults.
-- @column total_ms: Their time.
WITH counted AS (
  SELECT $ids, bucket_of(least(ts_ns, $end_ns - 1), $interval, $origin_ns) AS bucket_ns, count(*) AS count, sum(duration_ns) AS total_ns
  FROM hardfaults
  WHERE in_range(ts_ns, $from_ns, $until_ns)
  GROUP BY ALL
),
facts AS (SELECT * FROM counted UNION ALL SELECT *, 0 AS count, 0 AS total_ns FROM $empty_buckets(counted))
SELECT $groups, bucket_ns,
  min(start_ns) / 1e6 AS start_ms,
  min(end_ns) / 1e6 AS end_ms,
  sum(count) AS count,
  sum(total_ns) / 1e6 AS total_ms
FROM $named(facts)
WHERE $process_filter
GROUP BY ALL
