-- How often each region lies in the range.
-- @metric region_count
-- @unit count
-- @filters range, process, thread
-- @repeats region
SELECT trace_id, item, count AS value
FROM repeats((SELECT * FROM regions_between($start, $stop) WHERE $process_filter OR pid IS NULL), $from_ns, $until_ns)
