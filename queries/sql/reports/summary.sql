-- WPA's summary table for any table: the columns of --by group in order, with subtotals.
-- --by takes the table's columns and, where it has the ids, process, thread, module, function, file, stack
-- and ready_stack; a stack unfolds as a tree. A column is NULL in the subtotals above its level.
-- A row counts whole if its ts_ns is in the range.
-- @filters range, process, thread
-- @option table text: The table.
-- @option sum text =: Columns to add up, separated by commas. The first orders the rows.
-- @option max text =: Columns to give the largest of.
-- @option min text =: Columns to give the smallest of.
-- @tree count
-- @column count: Rows of the table.
{% import "macros" as m %}{% import "trees" as tree %}
facts AS (
  SELECT trace_id{% for level in levels %}, {{ level.source }} AS level_{{ loop.index }}_source{% endfor %}, count(*) AS count
    {%- for measure in measures %}, {{ measure.function }}({{ measure.source }}) AS {{ measure.name }}{% endfor %}
  FROM {{ table_name }}
  WHERE {{ m.in_range("ts_ns") }} AND {{ who_filter }}
  GROUP BY ALL
),
valued AS (
  SELECT {% for label in groups %}scope.{{ label }}, {% endfor %}count{% for measure in measures %}, {{ measure.name }}{% endfor %}
    {%- for level in levels %}, {{ level.value | replace("@", "level_" ~ loop.index) }} AS level_{{ loop.index }}{% endfor %}
  FROM facts
  JOIN scope ON scope.trace_id = facts.trace_id
{% for level in levels %}{% if level.join %}
  LEFT JOIN {{ level.join | replace("$stacks", stacks) | replace("@", "level_" ~ loop.index) }}
{% endif %}{% endfor %}
),
stepped AS (
  SELECT *{% for level in levels %}, {{ (tree.frames if level.is_stack else tree.step)("level_" ~ loop.index) }} AS steps_{{ loop.index }}{% endfor %}
  FROM valued
),
leaves AS (
  SELECT *, array_concat(make_array('[Total]'){% for level in levels %}, steps_{{ loop.index }}{% endfor %}) AS steps
    {%- for level in levels %}, 1{% for earlier in range(1, loop.index) %} + cardinality(steps_{{ earlier }}){% endfor %} AS depth_{{ loop.index }}{% endfor %}
  FROM stepped
),
{{ tree.nodes(["count"] + carried) }},
{% call m.grouped(["depth", "node", "path"], source="nodes") %}
{% for level in levels %}{% if not level.is_stack %}
    min(CASE WHEN depth >= depth_{{ loop.index }} THEN level_{{ loop.index }} END) AS {{ level.name }},
{% endif %}{% endfor %}
{% for measure in measures %}
    {{ measure.function }}({{ measure.name }}) AS {{ measure.name }},
{% endfor %}
    sum(count) AS count
{% endcall %}
