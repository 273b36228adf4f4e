-- Whether a time lies from from_ns up to, but not including, until_ns. A NULL bound leaves that side open.
-- @arguments ts_ns, from_ns, until_ns
($from_ns IS NULL OR $ts_ns >= $from_ns) AND ($until_ns IS NULL OR $ts_ns < $until_ns)
