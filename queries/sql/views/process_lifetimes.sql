-- Each process as an interval for repeats(): trace_id, item, start_ns and end_ns, with process_name, pid and a NULL
-- tid to filter by.
SELECT trace_id, coalesce(lower(name), 'Unknown') AS item, start_ns, end_ns, name AS process_name, pid, CAST(NULL AS INT) AS tid
FROM processes
