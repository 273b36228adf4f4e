-- Hard faults in each interval. A fault counts, with its whole time, in the interval in which it ends.
-- @needs faults
-- @by process, process_name, thread
-- @filters range, process, thread
-- @option interval time = 1s: The length of an interval.
-- @rows 500
-- @order start_ms
-- @column start_ms: When the interval starts.
-- @column end_ms: When it ends. The first and the last are cut to the range.
-- @column count: Faults.
-- @column total_ms: Their time.
{% import "macros" as m %}{% import "timelines" as t %}
counted AS (
  SELECT {{ m.fact_ids() }}, number, count(*) AS count, sum(duration_ns) AS total_ns
  FROM (SELECT *, {{ t.number("ts_ns") }} AS number FROM hardfaults WHERE {{ m.in_range("ts_ns") }})
  GROUP BY {{ m.fact_ids() }}, number
),
{{ t.facts(["count", "total_ns"]) }},
{{ m.named() }},
{% call m.grouped(["number"]) %}
{{ t.bounds() }}
    sum(count) AS count,
    sum(total_ns) / 1e6 AS total_ms
{% endcall %}
