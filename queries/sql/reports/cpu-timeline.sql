-- CPU use and idle time in each interval, by context switches.
-- Time before a CPU's first switch and after its last is neither.
-- @needs switches
-- @notes cpu_times_differ
-- @by cpu, process, process_name, thread
-- @filters range, process, thread
-- @option interval time = 1s: The length of an interval.
-- @rows 500
-- @order start_ms
-- @column start_ms: When the interval starts.
-- @column end_ms: When it ends. The first and the last are cut to the range.
-- @column cpu_ms: Time that threads other than the idle ones ran.
-- @column cpu_pct: That time as a share of all CPUs' time in the interval; by cpu, of that CPU's.
-- @column idle_ms: Time that the idle threads ran; 0 in rows that are filtered or grouped by other processes.
-- @column idle_pct: That time as such a share.
{% import "macros" as m %}{% import "timelines" as t %}
parts AS (
  SELECT {{ m.fact_ids() }}, tid = 0 AS is_idle, ts_ns, ts_ns + run_ns AS stop_ns, {{ t.numbers("ts_ns", "ts_ns + run_ns") }} AS number
  FROM cswitch
  WHERE run_ns > 0 AND ts_ns + run_ns > {{ from_ns }} AND ts_ns < {{ until_ns }}
),
counted AS (
  SELECT {{ m.fact_ids() }}, number,
    sum(CASE WHEN is_idle THEN 0 ELSE part_ns END) AS cpu_ns, sum(CASE WHEN is_idle THEN part_ns ELSE 0 END) AS idle_ns
  FROM (SELECT *, {{ t.part("ts_ns", "stop_ns") }} AS part_ns FROM parts)
  GROUP BY {{ m.fact_ids() }}, number
),
{{ t.facts(["cpu_ns", "idle_ns"]) }},
{{ m.named() }},
{% call m.grouped(["number"]) %}
{{ t.bounds() }}
    sum(cpu_ns) / 1e6 AS cpu_ms,
    {{ t.percent("sum(cpu_ns)") }} AS cpu_pct,
    sum(idle_ns) / 1e6 AS idle_ms,
    {{ t.percent("sum(idle_ns)") }} AS idle_pct
{% endcall %}
