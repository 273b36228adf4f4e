-- CPU use in each interval, by samples: for traces without context switches.
-- @needs samples
-- @notes cpu_times_differ
-- @by cpu, process, process_name, thread, module, function
-- @filters range, process, thread
-- @option interval time = 1s: The length of an interval.
-- @rows 500
-- @order start_ms
-- @column start_ms: When the interval starts.
-- @column end_ms: When it ends. The first and the last are cut to the range.
-- @column samples: Samples of threads other than the idle ones.
-- @column weight_ms: Their weight.
-- @column weight_pct: That weight as a share of all CPUs' time in the interval; by cpu, of that CPU's.
{% import "macros" as m %}{% import "timelines" as t %}
counted AS (
  SELECT {{ m.fact_ids() }}, number, count(*) AS samples, sum(weight_ns) AS weight_ns
  FROM (SELECT *, {{ t.number("ts_ns") }} AS number FROM samples WHERE tid <> 0 AND {{ m.in_range("ts_ns") }})
  GROUP BY {{ m.fact_ids() }}, number
),
{{ t.facts(["samples", "weight_ns"]) }},
{{ m.named() }},
{% call m.grouped(["number"]) %}
{{ t.bounds() }}
    sum(samples) AS samples,
    sum(weight_ns) / 1e6 AS weight_ms,
    {{ t.percent("sum(weight_ns)") }} AS weight_pct
{% endcall %}
