-- Each thread with its process's name. Join it on trace_id and thread_key.
SELECT t.trace_id, t.thread_key, t.process_key, t.pid, t.tid, p.name AS process_name, t.name AS thread_name
FROM threads t
LEFT JOIN processes p ON p.trace_id = t.trace_id AND p.process_key = t.process_key
