-- The part as a percentage of the whole; NULL if the whole is 0.
-- @arguments part, whole
1e2 * $part / nullif($whole, 0)
