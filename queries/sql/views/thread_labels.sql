-- The columns of thread_names, and process_label and thread_label, such as `app.exe (100)` and `thread 104 (UI)`.
-- Where two lifetimes would read the same, the later ones get #2, #3 and so on.
WITH numbered AS (
  SELECT *,
    dense_rank() OVER (PARTITION BY trace_id, pid, process_name ORDER BY process_key) AS process_use,
    CASE WHEN tid = 0 THEN 1 ELSE rank() OVER (PARTITION BY trace_id, process_key, tid ORDER BY thread_key) END AS thread_use
  FROM thread_names
)
SELECT * EXCLUDE (process_use, thread_use),
  concat(coalesce(process_name, 'Unknown'), ' (' || pid || ')', ' #' || nullif(process_use, 1)) AS process_label,
  concat('thread ', tid, ' #' || nullif(thread_use, 1), ' (' || thread_name || ')') AS thread_label
FROM numbered
