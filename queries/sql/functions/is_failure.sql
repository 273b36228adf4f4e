-- Whether an NTSTATUS is an error: 0xC0000000 or above.
-- @arguments status
$status >= 3221225472
