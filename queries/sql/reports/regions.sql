-- The intervals between providers' start and stop events, whose names --range accepts.
-- Standby and hibernation are among them. A start without its stop, or a stop without its start, has no duration.
-- @reads regions
-- @filters range, process, thread
-- @option region text =: Only the regions of this name.
-- @option start text =: With --stop: the regions from each event or mark of this name to its stop. They pair on the thread first, and nest.
-- @option stop text =: The name that ends them. With the same name, each region lasts until the next.
-- @pairs start, stop
-- @empty region, start: nothing has that name; `xparq report events SOURCE` lists the providers and events
-- @rows 100
-- @order start_ms, end_ms
-- @column name: The task, or the event's name without Start or Stop.
-- @column start_ms: When it started.
-- @column end_ms: When it stopped.
-- @column duration_ms: The time between.
-- @column process_name: The process that started it.
-- @column pid: Its id.
-- @column tid: The thread.
-- @column provider: The provider.
SELECT trace_id, name, start_ns / 1e6 AS start_ms, end_ns / 1e6 AS end_ms, (end_ns - start_ns) / 1e6 AS duration_ms,
  process_name, pid, tid, provider
FROM regions_between($start, $stop)
WHERE touches_range(coalesce(start_ns, end_ns), coalesce(end_ns, start_ns), $from_ns, $until_ns)
  AND $process_filter
  AND ($region IS NULL OR is_named(provider, name, $region))
