-- Each process's trace_id, process_key and process_label, such as `app.exe (100)`. Where two lifetimes would read
-- the same, the later ones get #2, #3 and so on.
SELECT trace_id, process_key,
  concat(coalesce(name, 'Unknown'), ' (' || pid || ')', ' #' || nullif(rank() OVER (PARTITION BY trace_id, pid, name ORDER BY process_key), 1)) AS process_label
FROM processes
