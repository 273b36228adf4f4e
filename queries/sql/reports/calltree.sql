-- The sampled stacks as a tree from [Root], with inclusive and self weight.
-- Samples without a stack are under n/a, and those whose stack Windows cut at 192 frames under [Truncated].
-- @needs samples
-- @by process, process_name, thread, cpu
-- @default process
-- @filters range, process, thread
-- @option inverted flag: Start from the sampled functions, and branch to their callers.
-- @option inlined flag: Show inlined functions as frames of their own.
-- @shows functions
-- @layout tree inclusive_ms
-- @column samples: Samples whose stack passes through this node.
-- @column inclusive_ms: Their weight. A sample is on one path, so recursion counts once.
-- @column weight_pct: That weight as a share of all CPUs' time in the range.
-- @column self_ms: The weight of those taken in this very function.
-- @column self_pct: That weight as a share of all CPUs' time in the range.
WITH facts AS (
  SELECT $ids(stack_id), count(*) AS samples, sum(weight_ns) AS weight_ns
  FROM samples
  WHERE in_range(ts_ns, $from_ns, $until_ns)
  GROUP BY ALL
),
stack_frames AS (
  SELECT trace_id, stack_id, unnest(frame_ids) AS frame_id, unnest(frames) AS text, unnest(range(CAST(cardinality(frames) AS BIGINT))) AS place
  FROM marked_stacks stacks WHERE EXISTS (SELECT 1 FROM samples WHERE samples.trace_id = stacks.trace_id AND samples.stack_id = stacks.stack_id)
),
with_inlined AS (
  SELECT trace_id, stack_id, string_to_array(arrow_cast(string_agg(text, chr(0) ORDER BY place), 'Utf8'), chr(0)) AS frames
  FROM (
    SELECT trace_id, stack_id, place,
      concat(text, CASE WHEN cardinality(inlined) > 0 THEN chr(0) || '[inlined] ' || array_to_string(inlined, chr(0) || '[inlined] ') END) AS text
    FROM stack_frames LEFT JOIN frames USING (trace_id, frame_id)
  )
  GROUP BY trace_id, stack_id
),
shown_stacks AS (
  SELECT trace_id, stack_id, frames FROM marked_stacks WHERE NOT $inlined
  UNION ALL
  SELECT trace_id, stack_id, frames FROM with_inlined WHERE $inlined
),
leaves AS (
  SELECT named.*, array_prepend('[Root]', frames_as_steps(CASE WHEN $inverted THEN array_reverse(frames) ELSE frames END)) AS steps
  FROM $named(facts)
  LEFT JOIN shown_stacks k ON k.trace_id = named.trace_id AND k.stack_id = named.stack_id
  WHERE $process_filter
),
nodes AS (
  SELECT *, CASE WHEN ($inverted AND depth = 1) OR (NOT $inverted AND is_leaf) THEN weight_ns ELSE 0 END AS self_ns
  FROM tree_nodes(leaves, group_number, concat_ws(chr(0), $keys), weight_ns, $limit)
)
SELECT $groups, depth, node, path,
  sum(samples) AS samples,
  sum(weight_ns) / 1e6 AS inclusive_ms,
  percent(sum(weight_ns), max(capacity_ns)) AS weight_pct,
  sum(self_ns) / 1e6 AS self_ms,
  percent(sum(self_ns), max(capacity_ns)) AS self_pct
FROM nodes
GROUP BY ALL
