-- The weight of each stack, for a flame graph. Samples without a stack have their module instead.
-- @needs samples
-- @filters range, process, thread
-- @column process_name: The process.
-- @column stack_id: The stack.
-- @column module: The sampled module, if there is no stack.
-- @column weight_ns: The samples' weight.
SELECT s.trace_id, process_name, stack_id, module, weight_ns
FROM (
  SELECT trace_id, process_name, stack_id, CASE WHEN stack_id IS NULL THEN frame_id END AS lone_frame_id, sum(weight_ns) AS weight_ns
  FROM samples
  WHERE in_range(ts_ns, $from_ns, $until_ns) AND $process_filter
  GROUP BY ALL
) s
LEFT JOIN frames ON frames.trace_id = s.trace_id AND frame_id = lone_frame_id
