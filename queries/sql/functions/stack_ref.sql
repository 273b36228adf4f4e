-- One number for a stack and its trace, by which xparq joins the stack's text to the rows that a report keeps.
-- @arguments trace_number, stack_id
$trace_number * 4294967296 + $stack_id
