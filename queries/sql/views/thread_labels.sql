-- The columns of thread_names, and process_label and thread_label, such as `app.exe (100)` and `thread 104 (UI)`.
-- Where two lifetimes would read the same, the later ones get #2, #3 and so on.
WITH numbered AS (
  SELECT *,
    CASE WHEN tid = 0 THEN 1 ELSE rank() OVER (PARTITION BY trace_id, process_key, tid ORDER BY thread_key) END AS thread_use
  FROM thread_names
)
SELECT n.* EXCLUDE (thread_use), coalesce(process_label, 'Unknown') AS process_label,
  concat('thread ', tid, ' #' || nullif(thread_use, 1), ' (' || thread_name || ')') AS thread_label
FROM numbered n
LEFT JOIN process_labels p ON p.trace_id = n.trace_id AND p.process_key = n.process_key
