{#- Wraps every report. Its body defines CTEs, the last of them `report`; this orders and limits
    those rows, and joins the texts of their stacks. -#}
{%- import "macros" as m -%}
{#- Ties are broken all the way, so that the same lake always gives the same output. -#}
{%- set ordering = (order + keys + (groups if by else columns)) | unique | reject("in", labels + ["group_number"]) | join(" NULLS LAST, ") ~ " NULLS LAST" -%}
{%- set ties %}{% for stack in stack_keys %}, {{ stack }}_place{% endfor %}{% endset -%}
-- xparq report {{ name }}
WITH {{ scope }},
{% include "body" %},
kept AS (
{% if limit is none %}
  SELECT * FROM report
{% elif group_count == 1 %}
  SELECT * FROM report ORDER BY {{ ordering }}{{ ties }} LIMIT {{ limit }}
{% else %}
  SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY group_number ORDER BY {{ ordering }}{{ ties }}) AS place FROM report)
  WHERE place <= {{ limit }}
{% endif %}
)
SELECT {{ (labels + keys + columns + (["depth", "node", "path"] if is_tree else []) + stack_keys + last_columns) | join(", ") }}
FROM kept
{% for stack in stack_keys %}
LEFT JOIN (
  SELECT {{ m.place("stack_id") }} AS {{ stack }}_at, frames AS {{ stack }}
  FROM {{ stacks }} JOIN scope USING (trace_id)
) {{ stack }}_texts ON {{ stack }}_at = {{ stack }}_place
{% endfor %}
ORDER BY group_number, {% if is_tree %}{{ (groups + ["path"]) | reject("eq", "group_number") | join(", ") }}{% else %}{{ ordering }}{{ ties }}{% endif %}
