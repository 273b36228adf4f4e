-- The time from each mark to the next: trace_id, item (first..second), start_ns and end_ns.
SELECT * FROM (
  SELECT trace_id, lag(label) OVER in_order || '..' || label AS item, lag(ts_ns) OVER in_order AS start_ns, ts_ns AS end_ns
  FROM marks
  WINDOW in_order AS (PARTITION BY trace_id ORDER BY ts_ns, label)
)
WHERE start_ns IS NOT NULL
