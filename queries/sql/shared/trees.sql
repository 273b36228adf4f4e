{#- A tree is rows in depth-first order: `path` leads from the root to `node`, which lies at `depth`. -#}

{#- The CTE `nodes`: each row of `leaves` once for every start of its list `steps`. -#}
{% macro nodes(columns) -%}
nodes AS (
  SELECT {{ (groups + columns) | join(", ") }}, depth, array_slice(steps, 1, depth + 1) AS path,
    steps[depth + 1] AS node, depth + 1 = cardinality(steps) AS is_leaf
  FROM (SELECT *, unnest(range(CAST(cardinality(steps) AS BIGINT))) AS depth FROM leaves)
)
{%- endmacro %}

{#- Text as a list of one step. -#}
{% macro step(text) -%}
make_array(arrow_cast(coalesce(CAST({{ text }} AS VARCHAR), 'n/a'), 'Utf8'))
{%- endmacro %}

{#- A stack's frames as steps; n/a if there is no stack. -#}
{% macro frames(list) -%}
coalesce({{ list }}, make_array('n/a'))
{%- endmacro %}
