-- How well the events or marks of --start and --stop pair up.
-- @filters range, process, thread
-- @option start text: The name that starts a region.
-- @option stop text: The name that ends it.
-- @order starts_left
-- @column starts_left: Starts without a stop.
-- @column stops_left: Stops without a start.
-- @column series: For one name at both ends: the most threads of one process that log it, if one of them repeats it.
{% import "macros" as m %}
{% include "regions" %},
by_process AS (
  SELECT trace_id, count(*) - count(end_ns) AS starts_left, count(*) - count(start_ns) AS stops_left
  FROM intervals
  WHERE {{ m.touches_range("coalesce(start_ns, end_ns)", "coalesce(end_ns, start_ns)") }} AND ({{ who_filter }} OR pid IS NULL)
  GROUP BY trace_id, pid
),
series AS (
  SELECT trace_id AS series_trace, max(threads) AS series
  FROM (
    SELECT trace_id, count(DISTINCT tid) AS threads FROM ends
    WHERE is_start AND is_stop AND {{ who_filter }} GROUP BY trace_id, pid HAVING count(*) > count(DISTINCT tid)
  )
  GROUP BY trace_id
),
report AS (
  SELECT {{ m.labelled() }}, sum(starts_left) AS starts_left, sum(stops_left) AS stops_left, coalesce(max(series), 0) AS series
  FROM by_process JOIN scope ON scope.trace_id = by_process.trace_id LEFT JOIN series ON series_trace = scope.trace_id
  GROUP BY {{ m.labelled() }}
)
