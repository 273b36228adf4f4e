-- The marks, whose labels --range accepts.
-- @needs marks
-- @filters range
-- @rows 500
-- @order time_ms, label
-- @column time_ms: When it was set.
-- @column since_previous_ms: The time since the mark before it.
-- @column label: Its text.
WITH spaced AS (SELECT *, ts_ns - lag(ts_ns) OVER (PARTITION BY trace_id ORDER BY ts_ns, label) AS gap_ns FROM marks)
SELECT trace_id, ts_ns / 1e6 AS time_ms, gap_ns / 1e6 AS since_previous_ms, label
FROM spaced
WHERE in_range(ts_ns, $from_ns, $until_ns)
