-- How long processors stayed in each idle state and at each frequency.
-- Idle and Active add up to a CPU's time, and so do its Frequency rows. Nothing counts before a CPU's
-- first change.
-- @needs cpupower
-- @by state, cpu
-- @always type, state
-- @filters range
-- @order kind, state
-- @column count: Stretches in that state with time in the range.
-- @column residency_ms: Their time, clipped to the range.
-- @column residency_pct: That time as a share of all CPUs' time in the range; by cpu, of that CPU's.
{% import "macros" as m %}
facts AS (
  SELECT {{ m.fact_ids() }}, count(*) AS count, sum({{ m.clipped("duration_ns", "start_ns", "end_ns") }}) AS residency_ns
  FROM cpu_states
  WHERE {{ m.touches_range("start_ns", "end_ns - 1") }}
  GROUP BY {{ m.fact_ids() }}
),
{{ m.named() }},
{% call m.grouped() %}
    sum(count) AS count,
    sum(residency_ns) / 1e6 AS residency_ms,
    {{ m.percent("sum(residency_ns)", "range_ns" if "cpu" in by else "capacity_ns") }} AS residency_pct
{% endcall %}
