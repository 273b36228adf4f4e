-- Each row of a table with a list called steps, once for each node on that path. It adds depth, node, path and is_leaf.
-- Unless max_nodes is NULL, it leaves out the nodes that are too light to be among that many of their tree. Rows with
-- different root texts share no node.
-- @arguments leaves, tree, root, weight, max_nodes
SELECT * EXCLUDE (kept_path, step_count), array_slice(kept_path, 1, depth + 1) AS path, kept_path[depth + 1] AS node, depth + 1 = step_count AS is_leaf
FROM (
  SELECT *, unnest(range(CAST(cardinality(kept_path) AS BIGINT))) AS depth
  FROM (
    SELECT * EXCLUDE (steps), cardinality(steps) AS step_count,
      CASE WHEN $max_nodes IS NULL THEN steps ELSE array_slice(steps, 1, kept_steps(steps, $root, $weight, $max_nodes) OVER (PARTITION BY $tree)) END AS kept_path
    FROM leaves
  )
  WHERE cardinality(kept_path) > 0
)
