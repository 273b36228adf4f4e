-- Each region's longest duration in the range.
-- @metric region_longest
-- @unit ms
-- @filters range, process, thread
-- @repeats region
SELECT trace_id, item, longest_ms AS value
FROM repeats((SELECT * FROM regions_between($start, $stop) WHERE $process_filter OR pid IS NULL), $from_ns, $until_ns)
