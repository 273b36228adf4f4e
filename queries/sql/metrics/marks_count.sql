-- How often each pair of marks, as first..second, lies in the range.
-- @metric marks_count
-- @unit count
-- @filters range
-- @repeats marks
SELECT trace_id, item, count AS value
FROM repeats(mark_pairs, $from_ns, $until_ns)
