-- The part of an interval's length that lies in the range. With both bounds NULL it is the whole length.
-- @arguments start_ns, length_ns, from_ns, until_ns
CASE WHEN $from_ns IS NULL AND $until_ns IS NULL THEN $length_ns ELSE overlap_ns($start_ns, $start_ns + $length_ns, $from_ns, $until_ns) END
