-- The time off the CPU in each stack, for a flame graph. The columns are those of sampled-stacks.
-- @needs switches
-- @filters range, process, thread
-- @column process_name: The process.
-- @column stack_id: The stack in which it waited.
-- @column module: Always NULL.
-- @column weight_ns: The time off the CPU.
SELECT trace_id, process_name, stack_id, CAST(NULL AS VARCHAR) AS module, sum(off_cpu_ns) AS weight_ns
FROM waits_in_range($from_ns, $until_ns)
WHERE $process_filter
GROUP BY trace_id, process_name, stack_id
