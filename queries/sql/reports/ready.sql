-- Who waited for a CPU, and who held it meanwhile.
-- The CPU is the one that the thread got in the end. Without ReadyThread events only preemptions are seen.
-- @needs switches
-- @by process, process_name, thread, cpu, holder_process, holder_thread
-- @default process, holder_process
-- @filters range, process, thread
-- @order ready_ms DESC
-- @column count: Runs of the holder during which the thread was ready.
-- @column ready_ms: The time that they overlap, clipped to the range.
-- @column max_ready_ms: The longest overlap.
{% import "macros" as m %}
-- A switch ends a run of its old thread. Each CPU's switches are numbered, and a moment at which a
-- thread became ready, sorted in among them, learns the first run that it had to wait for.
runs AS (
  SELECT trace_id, cpu, thread_key, pid, tid, process_name, old_thread_key, ts_ns, ready_ts_ns,
    CAST(row_number() OVER on_cpu AS BIGINT) AS number, lag(ts_ns) OVER on_cpu AS run_start_ns
  FROM cswitch
  WINDOW on_cpu AS (PARTITION BY trace_id, cpu ORDER BY ts_ns, run_ns)
),
moments AS (
  SELECT *, sum(is_switch) OVER (PARTITION BY trace_id, cpu ORDER BY at_ns, is_switch DESC ROWS UNBOUNDED PRECEDING) AS switches_before
  FROM (
    SELECT trace_id, cpu, ts_ns AS at_ns, 1 AS is_switch, NULL AS thread_key, NULL AS number FROM cswitch
    UNION ALL
    SELECT trace_id, cpu, ready_ts_ns, 0, thread_key, number FROM runs
    WHERE ready_ts_ns < ts_ns AND {{ m.touches_range("ready_ts_ns", "ts_ns") }} AND {{ who_filter }}
  )
),
waited AS (
  SELECT trace_id, cpu, thread_key, at_ns, unnest(generate_series(switches_before + 1, number)) AS number FROM moments WHERE is_switch = 0
),
held AS (
  SELECT w.trace_id, w.cpu, w.thread_key, r.old_thread_key AS holder_thread_key, greatest(at_ns, run_start_ns) AS start_ns, r.ts_ns
  FROM waited w JOIN runs r ON r.trace_id = w.trace_id AND r.cpu = w.cpu AND r.number = w.number
),
facts AS (
  SELECT {{ m.fact_ids() }}, count(*) AS count, sum(ready_ns) AS ready_ns, max(ready_ns) AS max_ready_ns
  FROM (SELECT *, {{ m.clipped("ts_ns - start_ns", "start_ns", "ts_ns") }} AS ready_ns FROM held)
  WHERE ready_ns > 0
  GROUP BY {{ m.fact_ids() }}
),
{{ m.named() }},
{% call m.grouped() %}
    sum(count) AS count,
    sum(ready_ns) / 1e6 AS ready_ms,
    max(max_ready_ns) / 1e6 AS max_ready_ms
{% endcall %}
