-- Each thread's intervals: trace_id, thread_key, process_key, pid, tid, process_name, thread_name, state, start_ns,
-- end_ns, duration_ns, is_open, cpu, wait_reason and stack_id. The state is Running, Ready, Waiting, or OffCpu for a
-- wait that no ReadyThread event divides. An open interval lasts past the trace's end_ns, and is cut there.
WITH last_switches AS (SELECT trace_id, cpu, max(ts_ns) AS last_ns FROM cswitch GROUP BY trace_id, cpu),
still_off AS (SELECT trace_id, thread_key, last_switch_out_ns AS since_ns, wait_reason, ready_ts_ns FROM open_waits),
intervals AS (
  SELECT c.trace_id, thread_key, 'Running' AS state, ts_ns AS start_ns, ts_ns + run_ns AS end_ns, c.cpu,
    NULL AS wait_reason, NULL AS stack_id
  FROM cswitch c JOIN last_switches l ON l.trace_id = c.trace_id AND l.cpu = c.cpu
  WHERE run_ns IS NOT NULL OR ts_ns = last_ns
  UNION ALL
  SELECT trace_id, thread_key, 'Ready', ready_ts_ns, ts_ns, cpu, NULL, stack_id FROM cswitch WHERE ready_ns > 0
  UNION ALL
  SELECT trace_id, thread_key, CASE WHEN wait_ns IS NULL THEN 'OffCpu' ELSE 'Waiting' END, last_switch_out_ns,
    coalesce(ready_ts_ns, ts_ns), NULL, wait_reason, stack_id
  FROM cswitch WHERE coalesce(wait_ns, off_cpu_ns) > 0
  UNION ALL
  SELECT trace_id, thread_key, 'Waiting', since_ns, ready_ts_ns, NULL, wait_reason, NULL FROM still_off
  WHERE ready_ts_ns IS DISTINCT FROM since_ns
  UNION ALL
  SELECT trace_id, thread_key, 'Ready', ready_ts_ns, NULL, NULL, NULL, NULL FROM still_off WHERE ready_ts_ns IS NOT NULL
)
SELECT n.*, state, i.start_ns, coalesce(i.end_ns, t.end_ns) AS end_ns, coalesce(i.end_ns, t.end_ns) - i.start_ns AS duration_ns,
  i.end_ns IS NULL AS is_open, cpu, wait_reason, stack_id
FROM intervals i
JOIN thread_names n ON n.trace_id = i.trace_id AND n.thread_key = i.thread_key
JOIN traces t ON t.trace_id = i.trace_id
