-- CPU time in the range: a row for each run or, in a trace that fails has_precise_cpu_time, for each sample. The
-- columns are trace_id, ts_ns, end_ns, cpu, pid, tid, process_key, thread_key, process_name, is_precise and cpu_ns,
-- which is clipped to the range. The idle threads have tid 0.
-- @arguments from_ns, until_ns
SELECT trace_id, ts_ns, ts_ns + run_ns AS end_ns, cpu, pid, tid, process_key, thread_key, process_name, true AS is_precise,
  clipped_ns(ts_ns, run_ns, $from_ns, $until_ns) AS cpu_ns
FROM cswitch
WHERE has_precise_cpu_time(trace_id) AND touches_range(ts_ns, ts_ns + run_ns, $from_ns, $until_ns)
UNION ALL
SELECT trace_id, ts_ns, ts_ns AS end_ns, cpu, pid, tid, process_key, thread_key, process_name, false AS is_precise, weight_ns AS cpu_ns
FROM samples
WHERE NOT has_precise_cpu_time(trace_id) AND in_range(ts_ns, $from_ns, $until_ns)
