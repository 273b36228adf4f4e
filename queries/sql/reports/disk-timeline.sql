-- Reads, writes and disk usage in each interval.
-- @needs disk
-- @by disk, process, process_name, thread
-- @always disk
-- @filters range, process, thread
-- @option interval interval = 1s: The length of an interval.
-- @rows 500
-- @order start_ms
-- @column start_ms: When the interval starts.
-- @column end_ms: When it ends. The first and the last are cut to the range.
-- @column reads: Reads that completed in the interval.
-- @column writes: Writes that did.
-- @column read_bytes: Bytes of those reads.
-- @column write_bytes: Bytes of those writes.
-- @column service_ms: Service time in the interval, flushes included.
-- @column usage_pct: That time as a share of the interval.
WITH ios AS (
  SELECT *, greatest(ts_ns - service_ns, $begin_ns) AS served_from_ns, least(ts_ns, $end_ns) AS served_until_ns,
    CASE WHEN in_range(ts_ns, $from_ns, $until_ns) THEN bucket_of(least(ts_ns, $end_ns - 1), $interval, $origin_ns) END AS completion_bucket_ns
  FROM diskio
  WHERE touches_range(ts_ns - service_ns, ts_ns, $from_ns, $until_ns)
),
-- An I/O that completes just as an interval starts counts in that interval, though it has no time there.
parts AS (
  SELECT *, unnest(buckets(least(served_from_ns, $end_ns - 1), least(ts_ns + 1, $end_ns), $interval, $origin_ns)) AS bucket_ns FROM ios
),
counted AS (
  SELECT $ids, bucket_ns, overlap_ns(served_from_ns, served_until_ns, bucket_ns, bucket_ns + $interval) AS service_ns,
    CASE completed WHEN 'Read' THEN 1 ELSE 0 END AS reads, CASE completed WHEN 'Read' THEN size_bytes ELSE 0 END AS read_bytes,
    CASE completed WHEN 'Write' THEN 1 ELSE 0 END AS writes, CASE completed WHEN 'Write' THEN size_bytes ELSE 0 END AS write_bytes
  FROM (SELECT *, CASE WHEN bucket_ns = completion_bucket_ns THEN operation END AS completed FROM parts)
),
facts AS (SELECT * FROM counted UNION ALL SELECT *, 0 AS service_ns, 0 AS reads, 0 AS read_bytes, 0 AS writes, 0 AS write_bytes FROM $empty_buckets(counted))
SELECT $groups, bucket_ns,
  min(start_ns) / 1e6 AS start_ms,
  min(end_ns) / 1e6 AS end_ms,
  sum(reads) AS reads,
  sum(writes) AS writes,
  sum(read_bytes) AS read_bytes,
  sum(write_bytes) AS write_bytes,
  sum(service_ns) / 1e6 AS service_ms,
  percent(sum(service_ns), max(range_ns)) AS usage_pct
FROM $named(facts)
WHERE $process_filter
GROUP BY ALL
