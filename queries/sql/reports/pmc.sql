-- Samples of hardware counters, such as cache misses. They are no measure of time.
-- @needs pmcsamples
-- @by counter, process, process_name, thread, module, function, inlined, line, stack, cpu
-- @always counter
-- @default process
-- @filters range, process, thread
-- @order source, samples DESC
-- @column samples: Samples.
-- @column event_count: The counter's events that they stand for; NULL if the trace does not state its interval.
WITH facts AS (
  SELECT $ids, count(*) AS samples, sum(event_count) AS event_count
  FROM pmcsamples
  WHERE in_range(ts_ns, $from_ns, $until_ns)
  GROUP BY ALL
)
SELECT $groups,
  sum(samples) AS samples,
  sum(event_count) AS event_count
FROM $named(facts)
WHERE $process_filter
GROUP BY ALL
