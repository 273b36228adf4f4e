-- A value as a list of one step of a tree's path; n/a for NULL.
-- @arguments value
make_array(arrow_cast(coalesce(CAST($value AS VARCHAR), 'n/a'), 'Utf8'))
