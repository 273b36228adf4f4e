-- Time in DPCs and ISRs in each interval.
-- One that spans the end of an interval gives each side its share of its exclusive time.
-- @needs interrupts
-- @by kind, module, function, cpu, process, process_name, thread
-- @always kind
-- @filters range, process, thread
-- @option interval time = 1s: The length of an interval.
-- @rows 500
-- @order start_ms, is_sampling
-- @column start_ms: When the interval starts.
-- @column end_ms: When it ends. The first and the last are cut to the range.
-- @column count: DPCs or ISRs that ended in the interval.
-- @column total_ms: The time of DPCs or ISRs in the interval.
-- @column exclusive_ms: The same less those that interrupted them.
-- @column usage_pct: That time as a share of all CPUs' time in the interval; by cpu, of that CPU's.
{% import "macros" as m %}{% import "timelines" as t %}
{% include "interrupts" %},
counted AS (
  SELECT {{ m.fact_ids() }}, number, count(*) AS count, sum(inclusive_in_range_ns) AS total_ns, sum(exclusive_in_range_ns) * 1e0 AS exclusive_ns
  FROM (SELECT *, {{ t.number("ts_ns") }} AS number FROM interrupts)
  WHERE start_ns >= {{ t.start_ns() }} AND {{ m.in_range("ts_ns") }}
  GROUP BY {{ m.fact_ids() }}, number
  UNION ALL
  SELECT {{ m.fact_ids() }}, number, CASE WHEN {{ m.in_range("ts_ns") }} AND {{ t.number("ts_ns") }} = number THEN 1 ELSE 0 END,
    {{ t.part("start_ns", "ts_ns") }},
    1e0 * exclusive_in_range_ns * {{ t.part("start_ns", "ts_ns") }} / greatest(inclusive_in_range_ns, 1)
  FROM (
    SELECT * EXCLUDE (number), {{ t.numbers("start_ns", "ts_ns + 1") }} AS number
    FROM (SELECT *, {{ t.number("ts_ns") }} AS number FROM interrupts)
    WHERE NOT (start_ns >= {{ t.start_ns() }} AND {{ m.in_range("ts_ns") }})
  )
),
{{ t.facts(["count", "total_ns", "exclusive_ns"]) }},
{{ m.named() }},
{% call m.grouped(["number"]) %}
{{ t.bounds() }}
    sum(count) AS count,
    sum(total_ns) / 1e6 AS total_ms,
    sum(exclusive_ns) / 1e6 AS exclusive_ms,
    {{ t.percent("sum(exclusive_ns)") }} AS usage_pct
{% endcall %}
