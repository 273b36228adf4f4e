-- The processes that start in the range and do not end in it.
-- @metric lifetime_unfinished
-- @unit count
-- @filters range, process, thread
-- @repeats lifetime
SELECT trace_id, item, unfinished AS value
FROM repeats((SELECT * FROM process_lifetimes WHERE $process_filter), $from_ns, $until_ns)
