-- Where the CPU time went, by samples (WPA's CPU Usage (Sampled)).
-- A sample counts whole where it was taken. CPUs that sleep take no samples, so weight_pct can add
-- up to less than 100. Frames without symbols count under their module, with no function. By inlined,
-- a function's own weight is split by the functions inlined into it; by line, by its source lines.
-- @needs samples
-- @notes cpu_times_differ
-- @by process, process_name, thread, module, function, inlined, line, stack, cpu
-- @default process
-- @filters range, process, thread
-- @order weight_ms DESC, inclusive_ms DESC
-- @column samples: Samples taken there.
-- @column weight_ms: The time that they stand for.
-- @column weight_pct: That time as a share of all CPUs' time in the range (WPA's % Weight).
-- @column sample_pct: The share of all samples taken in the range, idle ones included.
-- @column inclusive_ms if function: By function: the weight of samples with it anywhere on the stack. Recursion counts once.
{% import "macros" as m %}
{% set on_stack = ["stack_id"] if "function" in by else [] %}
{% set finer = (", source_file, line" if "line" in by else "") ~ (", array_to_string(inlined, ' > ')" if "inlined" in by else "") %}
{#- Modules are few and frames many, so for modules alone the name comes before the sum. -#}
{% set named_first = ["frame_id"] if "module" in by and not ("function" in by or finer) else [] %}
{% set summed_by = m.fact_ids(on_stack + (["module"] if named_first else []), without=named_first) %}
taken AS (
  SELECT {{ summed_by }}, count(*) AS samples, sum(weight_ns) AS weight_ns
  FROM samples{{ " LEFT JOIN (SELECT trace_id, frame_id, module FROM frames) USING (trace_id, frame_id)" if named_first else "" }}
  WHERE {{ m.in_range("ts_ns") }}
  GROUP BY {{ summed_by }}
),
{% if on_stack %}
{% set others = m.fact_ids(on_stack, without=["frame_id"]) %}
members AS (
  SELECT {{ others }}, frame_id AS leaf_id, weight_ns, unnest(array_append(frame_ids, frame_id)) AS frame_id
  FROM taken LEFT JOIN stacks USING (trace_id, stack_id)
),
functions AS (
  SELECT trace_id, frame_id, min(frame_id) OVER (PARTITION BY trace_id, module, function{{ finer }}) AS function_id FROM frames
),
once_each AS (
  SELECT DISTINCT {{ others }}, leaf_id, weight_ns, function_id FROM members JOIN functions USING (trace_id, frame_id)
),
{% set outer = m.fact_ids(without=["frame_id"]) %}
facts AS (
  SELECT {{ outer }}, frame_id, samples, weight_ns, 0 AS inclusive_ns FROM taken
  UNION ALL
  SELECT {{ outer }}, function_id AS frame_id, 0 AS samples, 0 AS weight_ns, sum(weight_ns) AS inclusive_ns
  FROM once_each
  GROUP BY {{ outer }}, function_id
),
{% else %}
facts AS (SELECT *, 0 AS inclusive_ns FROM taken),
{% endif %}
{{ m.named("sum(samples) OVER (PARTITION BY group_number) AS all_samples", without=named_first) }},
{% call m.grouped() %}
    sum(samples) AS samples,
    sum(weight_ns) / 1e6 AS weight_ms,
    {{ m.percent("sum(weight_ns)") }} AS weight_pct,
    1e2 * sum(samples) / max(all_samples) AS sample_pct,
    sum(inclusive_ns) / 1e6 AS inclusive_ms
{% endcall %}
