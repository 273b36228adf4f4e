-- The duration of the regions that lie in the range, as provider/name; of repeats, the mean.
-- @metric region
-- @unit ms
-- @filters range, process, thread
-- @repeats region
SELECT trace_id, item, mean_ms AS value
FROM repeats((SELECT * FROM regions_between($start, $stop) WHERE $process_filter OR pid IS NULL), $from_ns, $until_ns)
