{#- The CTE `interrupts`: the DPCs and ISRs that touch the range, with their times clipped to it. -#}
{% import "macros" as m %}
{% if has_range %}
-- Interrupts that are running at an edge of the range nest, so each runs until the next one starts.
edges AS (SELECT trace_id, from_ns AS edge_ns FROM scope UNION ALL SELECT trace_id, until_ns FROM scope),
straddling AS (
  SELECT trace_id, cpu, start_ns, ts_ns, edge_ns,
    lead(start_ns) OVER (PARTITION BY trace_id, cpu, edge_ns ORDER BY start_ns, ts_ns DESC) AS inner_start_ns
  FROM (
    SELECT * FROM dpcisr
    WHERE (start_ns < {{ from_ns }} AND ts_ns > {{ from_ns }}) OR (start_ns < {{ until_ns }} AND ts_ns > {{ until_ns }})
  ) JOIN edges USING (trace_id)
  WHERE start_ns < edge_ns AND ts_ns > edge_ns
),
before_edge AS (
  SELECT s.trace_id, s.cpu, s.start_ns, s.ts_ns, s.edge_ns,
    coalesce(s.inner_start_ns, s.edge_ns) - s.start_ns - coalesce(sum(nested.exclusive_ns), 0) AS own_ns
  FROM straddling s
  LEFT JOIN dpcisr nested ON nested.trace_id = s.trace_id AND nested.cpu = s.cpu
    AND nested.start_ns >= s.start_ns AND nested.ts_ns <= coalesce(s.inner_start_ns, s.edge_ns)
  GROUP BY s.trace_id, s.cpu, s.start_ns, s.ts_ns, s.edge_ns, s.inner_start_ns
),
cut AS (
  SELECT trace_id AS cut_trace_id, cpu AS cut_cpu, start_ns AS cut_start_ns, ts_ns AS cut_ts_ns,
    max(own_ns) FILTER (WHERE edge_ns = {{ from_ns }}) AS before_from_ns,
    max(own_ns) FILTER (WHERE edge_ns = {{ until_ns }}) AS before_until_ns
  FROM before_edge
  GROUP BY trace_id, cpu, start_ns, ts_ns
),
{% endif %}
interrupts AS (
  SELECT trace_id, cpu, {% if "kind" not in asked %}CASE WHEN kind = 'ISR' THEN 'ISR' ELSE 'DPC' END AS {% endif %}kind, is_sampling, frame_id, start_ns, ts_ns, duration_ns,
    interrupted_thread_key AS thread_key,
    {{ m.clipped("duration_ns", "start_ns", "ts_ns") }} AS inclusive_in_range_ns,
{% if has_range %}
    coalesce(before_until_ns, exclusive_ns) - coalesce(before_from_ns, 0) AS exclusive_in_range_ns
  FROM dpcisr
  LEFT JOIN cut ON cut_trace_id = trace_id AND cut_cpu = cpu AND cut_start_ns = start_ns AND cut_ts_ns = ts_ns
  WHERE {{ m.touches_range("start_ns", "ts_ns") }} AND (ts_ns > {{ from_ns }} OR duration_ns = 0)
{% else %}
    exclusive_ns AS exclusive_in_range_ns
  FROM dpcisr
{% endif %}
)
