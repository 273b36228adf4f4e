-- Each thread's time off the CPU that lasts past the trace's end, and so has no row in cswitch: trace_id,
-- thread_key, last_switch_out_ns, wait_reason, ready_ts_ns, readying_thread_key, readied_by_dpc and ready_stack_id,
-- all as in cswitch. ready_ts_ns is NULL for a thread that is still waiting.
WITH last_outs AS (
  SELECT trace_id, old_thread_key AS thread_key, max(ts_ns) AS since_ns,
    last_value(old_state ORDER BY ts_ns) AS state, last_value(old_wait_reason ORDER BY ts_ns) AS wait_reason
  FROM cswitch WHERE old_tid <> 0 GROUP BY trace_id, old_thread_key
),
last_ins AS (
  -- A run of no length ends in the tick in which it begins, so it does not show that the thread came back.
  SELECT trace_id, thread_key, max(ts_ns) AS switched_in_ns, max(CASE WHEN run_ns IS DISTINCT FROM 0 THEN ts_ns END) AS ran_ns
  FROM cswitch GROUP BY trace_id, thread_key
),
still_off AS (
  SELECT o.*, switched_in_ns, state IN ('Ready', 'Running', 'Standby', 'DeferredReady') AS is_preempted
  FROM last_outs o
  LEFT JOIN last_ins i ON i.trace_id = o.trace_id AND i.thread_key = o.thread_key
  JOIN threads t ON t.trace_id = o.trace_id AND t.thread_key = o.thread_key
  WHERE coalesce(ran_ns < since_ns, true) AND state <> 'Terminated' AND coalesce(t.end_ns <= since_ns, true)
),
woken AS (
  -- Take the first wake-up after the switch-out. If there is none, take the last one in the millisecond before it,
  -- because Windows can log a wake-up just before the switch-out.
  SELECT o.*, w.ts_ns AS woken_ns, readying_thread_key, in_dpc, w.stack_id,
    row_number() OVER (PARTITION BY o.trace_id, o.thread_key ORDER BY w.ts_ns < since_ns, abs(w.ts_ns - since_ns)) AS place
  FROM still_off o
  LEFT JOIN readythread w ON w.trace_id = o.trace_id AND w.thread_key = o.thread_key
    AND NOT is_preempted AND w.ts_ns >= since_ns - 1000000 AND coalesce(w.ts_ns > switched_in_ns, true)
)
SELECT trace_id, thread_key, since_ns AS last_switch_out_ns, CASE WHEN NOT is_preempted THEN wait_reason END AS wait_reason,
  CASE WHEN is_preempted OR woken_ns < since_ns THEN since_ns ELSE woken_ns END AS ready_ts_ns,
  readying_thread_key, in_dpc AS readied_by_dpc, stack_id AS ready_stack_id
FROM woken WHERE place = 1
