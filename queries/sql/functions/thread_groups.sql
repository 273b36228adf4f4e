-- Each thread (member_trace_id, member_key) with the group_key of a thread that can stand for it in a sum: one with the
-- same process name and the same value of passes_filter. With keeps_processes it is of the same process, and with
-- keeps_threads it is the thread itself.
-- @arguments keeps_processes, keeps_threads, passes_filter
SELECT trace_id AS member_trace_id, thread_key AS member_key,
  CASE WHEN $keeps_threads THEN thread_key ELSE min(thread_key) OVER (
    PARTITION BY trace_id, process_name, passes, CASE WHEN $keeps_processes THEN process_key END, CASE WHEN $keeps_processes THEN pid END
  ) END AS group_key
FROM (SELECT *, $passes_filter AS passes FROM thread_names)
