-- The columns of cswitch for every thread but the idle ones, and readying_process_name, stack,
-- ready_stack (both root first), trace_name and tags.
SELECT c.*, w.process_name AS readying_process_name, k.frames AS stack, r.frames AS ready_stack, t.trace_name, t.tags
FROM cswitch c
JOIN trace_tags t ON t.trace_id = c.trace_id
LEFT JOIN thread_names w ON w.trace_id = c.trace_id AND w.thread_key = c.readying_thread_key
LEFT JOIN stacks k ON k.trace_id = c.trace_id AND k.stack_id = c.stack_id
LEFT JOIN stacks r ON r.trace_id = c.trace_id AND r.stack_id = c.ready_stack_id
WHERE c.tid <> 0
