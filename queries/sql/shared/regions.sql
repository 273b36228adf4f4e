{#- The CTE `intervals`: the table `regions` or, with --start and --stop, the times between two names. -#}
{% if start %}
ends AS (
  SELECT trace_id, ts_ns, process_name, pid, tid, provider, {{ is_named("event", start) }} AS is_start
  FROM events WHERE {{ is_named("event", start) }} OR {{ is_named("event", stop) }}
  UNION ALL
  SELECT trace_id, ts_ns, NULL, NULL, NULL, NULL, label = {{ start }} FROM marks WHERE label IN ({{ start }}, {{ stop }})
),
-- A process that logs both ends has regions of its own; the other ends pair up across processes.
laned AS (
  SELECT *, CASE WHEN bool_or(is_start) OVER own AND bool_or(NOT is_start) OVER own THEN pid END AS lane
  FROM ends WINDOW own AS (PARTITION BY trace_id, pid)
),
neighboured AS (
  SELECT *, lead(ts_ns) OVER in_order AS next_ns, lead(is_start) OVER in_order AS next_is_start, lag(is_start) OVER in_order AS follows_start
  FROM laned WINDOW in_order AS (PARTITION BY trace_id, lane ORDER BY ts_ns, is_start DESC)
),
intervals AS (
  SELECT trace_id, process_name, pid, tid, provider, {{ start }} || '..' || {{ stop }} AS name,
    CASE WHEN is_start THEN ts_ns END AS start_ns,
    CASE WHEN NOT is_start THEN ts_ns WHEN NOT next_is_start THEN next_ns END AS end_ns
  FROM neighboured
  WHERE is_start OR follows_start IS NOT true
)
{% else %}
intervals AS (SELECT trace_id, process_name, pid, tid, provider, name, start_ns, end_ns FROM regions)
{% endif %}
