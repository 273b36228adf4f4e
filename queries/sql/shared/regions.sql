{#- The CTE `intervals`: the table `regions` or, with --start and --stop, the times between two names. -#}
{% if start %}
ends AS (
  SELECT trace_id, ts_ns, process_name, pid, tid, provider, {{ is_named("event", start) }} AS is_start, {{ is_named("event", stop) }} AS is_stop
  FROM events WHERE {{ is_named("event", start) }} OR {{ is_named("event", stop) }}
  UNION ALL
  SELECT trace_id, ts_ns, NULL, NULL, NULL, NULL, label = {{ start }}, label = {{ stop }} FROM marks WHERE label IN ({{ start }}, {{ stop }})
),
paired AS (
  SELECT *, paired_time(ts_ns, is_start, is_stop, pid, tid) OVER (PARTITION BY trace_id ORDER BY ts_ns, pid, tid) AS other_ns FROM ends
),
intervals AS (
  SELECT trace_id, process_name, pid, tid, provider, {{ start }} || '..' || {{ stop }} AS name, is_start AND is_stop AS is_series,
    CASE WHEN is_start THEN ts_ns END AS start_ns, CASE WHEN is_start THEN other_ns ELSE ts_ns END AS end_ns
  FROM paired
  -- The last of a series only ends the region before it, and a paired stop is in its start's row.
  WHERE CASE WHEN is_start THEN NOT is_stop OR other_ns IS NOT NULL ELSE other_ns IS NULL END
)
{% else %}
intervals AS (SELECT trace_id, process_name, pid, tid, provider, name, start_ns, end_ns FROM regions)
{% endif %}
