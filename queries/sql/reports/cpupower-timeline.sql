-- Time in each idle state and at each frequency, in each interval.
-- @needs cpupower
-- @by state, cpu
-- @always type, state
-- @filters range
-- @option interval time = 1s: The length of an interval.
-- @rows 500
-- @order start_ms
-- @column start_ms: When the interval starts.
-- @column end_ms: When it ends. The first and the last are cut to the range.
-- @column residency_ms: Time in that state.
-- @column residency_pct: That time as a share of all CPUs' time in the interval; by cpu, of that CPU's.
{% import "macros" as m %}{% import "timelines" as t %}
parts AS (
  SELECT {{ m.fact_ids() }}, start_ns AS since_ns, end_ns AS stop_ns, {{ t.numbers("start_ns", "end_ns") }} AS number
  FROM cpu_states
  WHERE duration_ns > 0 AND end_ns > {{ from_ns }} AND start_ns < {{ until_ns }}
),
counted AS (
  SELECT {{ m.fact_ids() }}, number, sum({{ t.part("since_ns", "stop_ns") }}) AS residency_ns FROM parts GROUP BY {{ m.fact_ids() }}, number
),
{{ t.facts(["residency_ns"]) }},
{{ m.named() }},
{% call m.grouped(["number"]) %}
{{ t.bounds() }}
    sum(residency_ns) / 1e6 AS residency_ms,
    {{ t.percent("sum(residency_ns)") }} AS residency_pct
{% endcall %}
