-- Each process's last memory counters: at its exit, or when logging stopped.
-- @needs processmemory
-- @filters range, process
-- @order peak_commit_bytes DESC, pid
-- @column process_name: The process.
-- @column pid: Its id.
-- @column time_ms: When they were read.
-- @column at_exit: The process was exiting.
-- @column peak_commit_bytes: Its largest commit charge since it started.
-- @column commit_bytes: Its commit charge then.
-- @column peak_working_set_bytes: Its largest working set.
-- @column working_set_bytes: Its working set then.
-- @column page_faults: Page faults since it started.
-- @column handles: Open handles.
WITH readings AS (
  SELECT *, row_number() OVER (PARTITION BY trace_id, process_key, pid ORDER BY ts_ns DESC) AS from_last
  FROM processmemory WHERE in_range(ts_ns, $from_ns, $until_ns) AND $process_filter
)
SELECT *, ts_ns / 1e6 AS time_ms
FROM readings
WHERE from_last = 1
