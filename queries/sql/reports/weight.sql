-- Where the CPU time went, by samples (WPA's CPU Usage (Sampled)).
-- A sample counts whole where it was taken. CPUs that sleep take no samples, so weight_pct can add
-- up to less than 100. Frames without symbols count under their module, with no function. By inlined,
-- a function's own weight is split by the functions inlined into it; by line, by its source lines.
-- @needs samples
-- @notes cpu_times_differ
-- @by process, process_name, thread, module, function, inlined, line, stack, cpu
-- @default process
-- @filters range, process, thread
-- @order weight_ms DESC, inclusive_ms DESC
-- @counterpart cpu
-- @column samples: Samples taken there.
-- @column weight_ms: The time that they stand for.
-- @column weight_pct: That time as a share of all CPUs' time in the range (WPA's % Weight).
-- @column sample_pct: The share of all samples taken in the range, idle ones included.
-- @column inclusive_ms if function: By function: the weight of samples with it anywhere on the stack. Recursion counts once.

-- docs/writing-reports.md explains the variables, and the columns capacity_ns and group_number that come with named.
WITH taken AS (
  SELECT $ids, count(*) AS samples, sum(weight_ns) AS weight_ns, 0 AS inclusive_ns
  FROM samples
  WHERE in_range(ts_ns, $from_ns, $until_ns)
  GROUP BY ALL
),
-- Each sample also adds to the inclusive time of every function on its stack. These two steps have no rows unless the
-- report is grouped by function.
stack_weights AS (
  SELECT $ids(frame_id), trace_id AS sampled_trace_id, stack_id AS sampled_stack_id, sum(weight_ns) AS weight_ns
  FROM (
    SELECT samples.* REPLACE (group_key AS thread_key)
    FROM thread_groups($by_process, $by_thread, $process_filter) RIGHT JOIN samples ON member_trace_id = trace_id AND member_key = thread_key
  )
  WHERE $by_function AND in_range(ts_ns, $from_ns, $until_ns) AND $process_filter
  GROUP BY ALL
),
inclusive AS (
  SELECT $ids, 0 AS samples, 0 AS weight_ns, weight_ns AS inclusive_ns FROM function_weights(stack_weights, $by_line, $by_inlined)
),
facts AS (SELECT * FROM taken UNION ALL SELECT * FROM inclusive)
SELECT $groups,
  sum(samples) AS samples,
  sum(weight_ns) / 1e6 AS weight_ms,
  percent(sum(weight_ns), max(capacity_ns)) AS weight_pct,
  percent(sum(samples), max(all_samples)) AS sample_pct,
  sum(inclusive_ns) / 1e6 AS inclusive_ms
FROM (SELECT *, sum(samples) OVER (PARTITION BY group_number) AS all_samples FROM $named(facts))
-- The filter comes last, so that sample_pct is of all samples.
WHERE $process_filter
GROUP BY ALL
