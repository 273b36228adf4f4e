-- Each processor's stretches of time in one power state: trace_id, cpu, kind, state, start_ns, end_ns and
-- duration_ns. The kind is Idle or Active, and beside those Frequency or IdleState. A stretch whose end is
-- lost is left out; the last one is cut at the trace's end_ns.
WITH changes AS (
  SELECT trace_id, cpu, kind, state, ts_ns, CASE WHEN kind IN ('IdleEnter', 'IdleExit') THEN 'Idle' ELSE kind END AS series FROM cpupower
),
stretches AS (
  SELECT *, lead(ts_ns) OVER next AS next_ns, lead(kind) OVER next AS next_kind
  FROM changes
  WINDOW next AS (PARTITION BY trace_id, cpu, series ORDER BY ts_ns, kind DESC)
)
SELECT s.trace_id, cpu, CASE kind WHEN 'IdleExit' THEN 'Active' ELSE series END AS kind,
  CASE WHEN kind <> 'IdleExit' THEN state END AS state, ts_ns AS start_ns,
  coalesce(next_ns, greatest(t.end_ns, ts_ns)) AS end_ns, coalesce(next_ns, greatest(t.end_ns, ts_ns)) - ts_ns AS duration_ns
FROM stretches s
JOIN traces t ON t.trace_id = s.trace_id
WHERE series <> 'Idle' OR next_kind IS DISTINCT FROM kind
