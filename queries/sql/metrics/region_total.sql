-- The sum of each region's durations in the range.
-- @metric region_total
-- @unit ms
-- @filters range, process, thread
-- @repeats region
SELECT trace_id, item, total_ms AS value
FROM repeats((SELECT * FROM regions_between($start, $stop) WHERE $process_filter OR pid IS NULL), $from_ns, $until_ns)
