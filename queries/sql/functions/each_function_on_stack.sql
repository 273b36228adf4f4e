-- Each distinct row of a table with trace_id, stack_id and frame_id, once for each function that is on its stack or is
-- its frame. frame_id then names a frame of that function. With by_line or by_inlined, a function's lines or inlined
-- calls count apart.
-- @arguments sampled, by_line, by_inlined
SELECT * EXCLUDE (function_id) REPLACE (function_id AS frame_id)
FROM (
  SELECT DISTINCT members.* EXCLUDE (member_id), function_id
  FROM (
    SELECT sampled.*, unnest(array_append(frame_ids, frame_id)) AS member_id
    FROM sampled LEFT JOIN stacks ON stacks.trace_id = sampled.trace_id AND stacks.stack_id = sampled.stack_id
  ) members
  JOIN (
    SELECT trace_id, frame_id, min(frame_id) OVER (PARTITION BY trace_id, module, function, source_file, line, inlined) AS function_id
    FROM (
      SELECT trace_id, frame_id, module, function, CASE WHEN $by_line THEN source_file END AS source_file,
        CASE WHEN $by_line THEN line END AS line, CASE WHEN $by_inlined THEN array_to_string(inlined, ' > ') END AS inlined
      FROM frames
    )
  ) functions ON functions.trace_id = members.trace_id AND functions.frame_id = member_id
)
