-- Disk reads and writes, and the time that they took (WPA's Disk Usage).
-- An I/O and its bytes count in the range in which it completes. Its times are clipped to the range.
-- @needs disk
-- @by process, process_name, thread, file, disk, priority, stack
-- @default process
-- @filters range, process, thread
-- @order service_ms DESC
-- @column reads: Reads.
-- @column writes: Writes.
-- @column flushes: Flushes, which move no bytes and have no file.
-- @column read_bytes: Bytes read.
-- @column write_bytes: Bytes written.
-- @column service_ms: Time that the disk spent on them.
-- @column io_ms: Time from issue to completion, queueing included.
WITH facts AS (
  SELECT $ids, size_bytes,
    CASE WHEN in_range(ts_ns, $from_ns, $until_ns) THEN operation END AS completed,
    clipped_ns(ts_ns - service_ns, service_ns, $from_ns, $until_ns) AS service_ns,
    clipped_ns(start_ns, io_ns, $from_ns, $until_ns) AS io_ns
  FROM diskio
  WHERE touches_range(start_ns, ts_ns, $from_ns, $until_ns)
)
SELECT $groups,
  count(*) FILTER (WHERE completed = 'Read') AS reads,
  count(*) FILTER (WHERE completed = 'Write') AS writes,
  count(*) FILTER (WHERE completed = 'Flush') AS flushes,
  sum(CASE WHEN completed = 'Read' THEN size_bytes ELSE 0 END) AS read_bytes,
  sum(CASE WHEN completed = 'Write' THEN size_bytes ELSE 0 END) AS write_bytes,
  sum(service_ns) / 1e6 AS service_ms,
  sum(io_ns) / 1e6 AS io_ms
FROM $named(facts)
WHERE $process_filter
GROUP BY ALL
