-- Whether a lifetime has time in the range. Its ends are NULL where they lie outside the trace.
-- @arguments start_ns, end_ns, from_ns, until_ns
coalesce($end_ns >= $from_ns, true) AND coalesce($start_ns < $until_ns, true)
