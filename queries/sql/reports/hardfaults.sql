-- Page faults that had to read from a file.
-- A fault and its bytes count in the range in which it ends. Its read is in the disk reports too.
-- @needs faults
-- @by process, process_name, thread, file, stack
-- @default process, file
-- @filters range, process, thread
-- @order total_ms DESC
-- @column count: Faults.
-- @column bytes: Bytes read.
-- @column total_ms: Time that threads spent in faults, clipped to the range.
-- @column mean_ms: The mean of the counted faults' whole times.
-- @column max_ms: The longest of those.
WITH facts AS (
  SELECT $ids, size_bytes, clipped_ns(start_ns, duration_ns, $from_ns, $until_ns) AS in_range_ns,
    CASE WHEN in_range(ts_ns, $from_ns, $until_ns) THEN duration_ns END AS counted_ns
  FROM hardfaults
  WHERE touches_range(start_ns, ts_ns, $from_ns, $until_ns)
)
SELECT $groups,
  count(counted_ns) AS count,
  sum(CASE WHEN counted_ns IS NULL THEN 0 ELSE size_bytes END) AS bytes,
  sum(in_range_ns) / 1e6 AS total_ms,
  avg(counted_ns) / 1e6 AS mean_ms,
  max(counted_ns) / 1e6 AS max_ms
FROM $named(facts)
WHERE $process_filter
GROUP BY ALL
