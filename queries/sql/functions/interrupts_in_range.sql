-- The DPCs and ISRs with time in the range: trace_id, cpu, kind, is_sampling, frame_id, start_ns, ts_ns and duration_ns
-- as in dpcisr, the interrupted thread as thread_key, and in_range_ns and exclusive_in_range_ns. Unless splits_dpcs is
-- true, timer and threaded DPCs have the kind DPC.
-- @arguments from_ns, until_ns, splits_dpcs
WITH interrupts_at_edges AS (
  SELECT trace_id, cpu, start_ns, ts_ns, true AS is_at_start, $from_ns AS edge_ns
  FROM dpcisr WHERE $from_ns IS NOT NULL AND start_ns < $from_ns AND ts_ns > $from_ns
  UNION ALL
  SELECT trace_id, cpu, start_ns, ts_ns, false AS is_at_start, $until_ns AS edge_ns
  FROM dpcisr WHERE $until_ns IS NOT NULL AND start_ns < $until_ns AND ts_ns > $until_ns
),
-- The interrupts in progress at an edge of the range are nested, so each one runs only until the next one starts.
interrupts_until_edges AS (
  SELECT *, coalesce(lead(start_ns) OVER (PARTITION BY trace_id, cpu, is_at_start ORDER BY start_ns, ts_ns DESC), edge_ns) AS stop_ns
  FROM interrupts_at_edges
),
-- Only these can be nested in one of those. Without this step, the join below would hold all interrupts in memory.
interrupts_near_edges AS (
  SELECT trace_id, cpu, start_ns, ts_ns, exclusive_ns FROM dpcisr
  WHERE (ts_ns <= $from_ns AND start_ns >= (SELECT min(start_ns) FROM interrupts_at_edges WHERE is_at_start))
    OR (ts_ns <= $until_ns AND start_ns >= (SELECT min(start_ns) FROM interrupts_at_edges WHERE NOT is_at_start))
),
interrupts_before_edges AS (
  SELECT s.trace_id, s.cpu, s.start_ns, s.ts_ns, is_at_start, stop_ns - s.start_ns - coalesce(sum(nested.exclusive_ns), 0) AS exclusive_ns
  FROM interrupts_until_edges s
  LEFT JOIN interrupts_near_edges nested ON nested.trace_id = s.trace_id AND nested.cpu = s.cpu AND nested.start_ns >= s.start_ns AND nested.ts_ns <= stop_ns
  GROUP BY s.trace_id, s.cpu, s.start_ns, s.ts_ns, is_at_start, stop_ns
),
interrupts_cut AS (
  SELECT trace_id AS cut_trace_id, cpu AS cut_cpu, start_ns AS cut_start_ns, ts_ns AS cut_ts_ns,
    max(exclusive_ns) FILTER (WHERE is_at_start) AS before_from_ns, max(exclusive_ns) FILTER (WHERE NOT is_at_start) AS before_until_ns
  FROM interrupts_before_edges
  GROUP BY trace_id, cpu, start_ns, ts_ns
)
SELECT trace_id, cpu, CASE WHEN $splits_dpcs THEN kind WHEN kind = 'ISR' THEN 'ISR' ELSE 'DPC' END AS kind, is_sampling, frame_id,
  start_ns, ts_ns, duration_ns, interrupted_thread_key AS thread_key,
  clipped_ns(start_ns, duration_ns, $from_ns, $until_ns) AS in_range_ns,
  coalesce(before_until_ns, exclusive_ns) - coalesce(before_from_ns, 0) AS exclusive_in_range_ns
FROM dpcisr
LEFT JOIN interrupts_cut ON cut_trace_id = trace_id AND cut_cpu = cpu AND cut_start_ns = start_ns AND cut_ts_ns = ts_ns
WHERE touches_range(start_ns, ts_ns, $from_ns, $until_ns) AND ($from_ns IS NULL OR ts_ns > $from_ns OR duration_ns = 0)
