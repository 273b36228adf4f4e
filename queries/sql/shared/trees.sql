{#- A tree is rows in depth-first order: `path` leads from the root to `node`, which lies at `depth`. -#}

{#- The CTE `nodes`: each row of `leaves` once for every start of its list `steps`. Given the column
    that ranks the nodes, a limit leaves out early those that are too light. -#}
{% macro nodes(columns, weight=none) -%}
{% set own = (groups + columns) | join(", ") %}
trimmed AS (
{% if weight and limit is not none %}
  SELECT {{ own }}, array_slice(steps, 1, kept) AS kept_path, cardinality(steps) AS length
  FROM (SELECT *, kept_steps(steps, {{ ranking(weight) }}) OVER (PARTITION BY group_number) AS kept FROM leaves)
  WHERE kept > 0
{% else %}
  SELECT {{ own }}, steps AS kept_path, cardinality(steps) AS length FROM leaves
{% endif %}
),
nodes AS (
  SELECT {{ own }}, depth, array_slice(kept_path, 1, depth + 1) AS path, kept_path[depth + 1] AS node, depth + 1 = length AS is_leaf
  FROM (SELECT *, unnest(range(CAST(cardinality(kept_path) AS BIGINT))) AS depth FROM trimmed)
)
{%- endmacro %}

{#- What kept_steps and kept_path need besides the steps. -#}
{% macro ranking(weight) -%}
concat_ws(chr(0), {{ groups | join(", ") }}), {{ weight }}, {{ limit }}
{%- endmacro %}

{#- Text as a list of one step. -#}
{% macro step(text) -%}
make_array(arrow_cast(coalesce(CAST({{ text }} AS VARCHAR), 'n/a'), 'Utf8'))
{%- endmacro %}

{#- A stack's frames as steps; n/a if there is no stack. -#}
{% macro frames(list) -%}
coalesce({{ list }}, make_array('n/a'))
{%- endmacro %}
