-- Whether an interval has time in the range, or ends in it. A NULL bound leaves that side open.
-- @arguments start_ns, end_ns, from_ns, until_ns
($from_ns IS NULL OR $end_ns >= $from_ns) AND ($until_ns IS NULL OR $start_ns < $until_ns)
