-- The columns of stacks, with [Truncated] as the first frame of each stack that lacks its root. Its frame id is NULL.
SELECT trace_id, stack_id,
  CASE WHEN truncated_at IS NULL THEN frame_ids ELSE array_prepend(CAST(NULL AS INT), frame_ids) END AS frame_ids,
  CASE WHEN truncated_at IS NULL THEN frames ELSE array_prepend('[Truncated]', frames) END AS frames,
  text_hash, truncated_at
FROM stacks
