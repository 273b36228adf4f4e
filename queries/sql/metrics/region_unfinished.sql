-- The regions that start in the range and do not end in it.
-- @metric region_unfinished
-- @unit count
-- @filters range, process, thread
-- @repeats region
SELECT trace_id, item, unfinished AS value
FROM repeats((SELECT * FROM regions_between($start, $stop) WHERE $process_filter OR pid IS NULL), $from_ns, $until_ns)
