-- WPA's summary table for any table: the columns of --by group in order, with subtotals.
-- --by takes the table's columns and, where it has the ids, process, thread, module, function, file, stack
-- and ready_stack; a stack unfolds as a tree. A column is NULL in the subtotals above its level.
-- A row counts whole if its ts_ns is in the range.
-- @filters range, process, thread
-- @option table table: The table.
-- @option sum columns =: Columns to add up, separated by commas. The first orders the rows.
-- @option max columns =: Columns to give the largest of.
-- @option min columns =: Columns to give the smallest of.
-- @layout tree count
-- @column count: Rows of the table.
WITH facts AS (
  SELECT $level_ids, $measures
  FROM $table
  WHERE in_range($time_column, $from_ns, $until_ns) AND $process_filter
  GROUP BY ALL
),
leaves AS ($levels(facts))
SELECT $groups, depth, node, path, $subtotals
FROM tree_nodes(leaves, group_number, '', 0, NULL)
GROUP BY ALL
