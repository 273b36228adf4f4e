-- The processes that start and end in the range.
-- @metric lifetime_count
-- @unit count
-- @filters range, process, thread
-- @repeats lifetime
SELECT trace_id, item, count AS value
FROM repeats((SELECT * FROM process_lifetimes WHERE $process_filter), $from_ns, $until_ns)
