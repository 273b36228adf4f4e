-- A stack's frames as steps of a tree's path; n/a if there is no stack.
-- @arguments frames
coalesce($frames, make_array('n/a'))
