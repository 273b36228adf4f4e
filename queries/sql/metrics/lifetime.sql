-- From start to end of the processes that do both in the range; of several with one name, the mean.
-- @metric lifetime
-- @unit ms
-- @filters range, process, thread
-- @repeats lifetime
SELECT trace_id, item, mean_ms AS value
FROM repeats((SELECT * FROM process_lifetimes WHERE $process_filter), $from_ns, $until_ns)
