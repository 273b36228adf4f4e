-- The sampled stacks as a tree from [Root], with inclusive and self weight.
-- Samples without a stack are under n/a, and those whose stack Windows cut at 192 frames under [Truncated].
-- @needs samples
-- @by process, process_name, thread, cpu
-- @default process
-- @filters range, process, thread
-- @option inverted flag: Start from the sampled functions, and branch to their callers.
-- @option inlined flag: Show inlined functions as frames of their own.
-- @shows functions
-- @tree inclusive_ms
-- @column samples: Samples whose stack passes through this node.
-- @column inclusive_ms: Their weight. A sample is on one path, so recursion counts once.
-- @column weight_pct: That weight as a share of all CPUs' time in the range.
-- @column self_ms: The weight of those taken in this very function.
-- @column self_pct: That weight as a share of all CPUs' time in the range.
{% import "macros" as m %}{% import "trees" as tree %}
facts AS (
  SELECT {{ m.fact_ids(["stack_id"]) }}, count(*) AS samples, sum(weight_ns) AS weight_ns
  FROM samples
  WHERE {{ m.in_range("ts_ns") }}
  GROUP BY {{ m.fact_ids(["stack_id"]) }}
),
{{ m.named() }},
{% if inlined %}
places AS (
  SELECT trace_id, stack_id, unnest(frame_ids) AS frame_id, unnest(frames) AS text, unnest(range(CAST(cardinality(frames) AS BIGINT))) AS place
  FROM {{ stacks }} stacks WHERE EXISTS (SELECT 1 FROM samples WHERE samples.trace_id = stacks.trace_id AND samples.stack_id = stacks.stack_id)
),
unfolded AS (
  SELECT trace_id, stack_id, string_to_array(arrow_cast(string_agg(text, chr(0) ORDER BY place), 'Utf8'), chr(0)) AS frames
  FROM (
    SELECT trace_id, stack_id, place,
      concat(text, CASE WHEN cardinality(inlined) > 0 THEN chr(0) || '[inlined] ' || array_to_string(inlined, chr(0) || '[inlined] ') END) AS text
    FROM places LEFT JOIN frames USING (trace_id, frame_id)
  )
  GROUP BY trace_id, stack_id
),
{% endif %}
leaves AS (
  SELECT named.*, array_prepend('[Root]', {{ tree.frames("array_reverse(frames)" if inverted else "frames") }}) AS steps
  FROM named
  LEFT JOIN {{ "unfolded" if inlined else stacks }} stacks ON stacks.trace_id = named.trace_id AND stacks.stack_id = named.stack_id
  WHERE {{ who_filter }}
),
{{ tree.nodes(["samples", "weight_ns", "capacity_ns"], "weight_ns") }},
{% set self_ns = "sum(CASE WHEN " ~ ("depth = 1" if inverted else "is_leaf") ~ " THEN weight_ns ELSE 0 END)" %}
{% call m.grouped(["depth", "node", "path"], source="nodes") %}
    sum(samples) AS samples,
    sum(weight_ns) / 1e6 AS inclusive_ms,
    {{ m.percent("sum(weight_ns)") }} AS weight_pct,
    {{ self_ns }} / 1e6 AS self_ms,
    {{ m.percent(self_ns) }} AS self_pct
{% endcall %}
