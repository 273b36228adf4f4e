-- A process's name as the item of a metric: in lower case, so that it matches across runs.
-- @arguments process_name
coalesce(lower($process_name), 'Unknown')
