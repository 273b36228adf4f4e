-- The weight of the samples whose stacks lack their root. Idle threads are left out.
-- @filters range, process, thread
-- @order truncated_ms
-- @column truncated_ms: That weight.
-- @column weight_ms: The weight of all samples.
SELECT s.trace_id, coalesce(sum(CASE WHEN truncated_at IS NOT NULL THEN weight_ns END), 0) / 1e6 AS truncated_ms, sum(weight_ns) / 1e6 AS weight_ms
FROM (SELECT * FROM samples WHERE tid <> 0 AND in_range(ts_ns, $from_ns, $until_ns) AND $process_filter) s
LEFT JOIN (SELECT * FROM stacks WHERE truncated_at IS NOT NULL) k ON k.trace_id = s.trace_id AND k.stack_id = s.stack_id
GROUP BY s.trace_id
