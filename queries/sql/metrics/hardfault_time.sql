-- Time in hard faults, by process.
-- @metric hardfault_time
-- @unit ms
-- @needs faults
-- @filters range, process, thread
-- @additive
SELECT trace_id, process_item(process_name) AS item, sum(clipped_ns(start_ns, duration_ns, $from_ns, $until_ns)) / 1e6 AS value
FROM hardfaults
WHERE touches_range(start_ns, ts_ns, $from_ns, $until_ns) AND $process_filter
GROUP BY trace_id, process_name
