-- The time from a mark to the next, as first..second; of repeats, the mean.
-- @metric marks
-- @unit ms
-- @filters range
-- @repeats marks
SELECT trace_id, item, mean_ms AS value
FROM repeats(mark_pairs, $from_ns, $until_ns)
