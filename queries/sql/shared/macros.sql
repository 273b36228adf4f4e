{#- Without --range nothing is cut off, not even an I/O that began before logging did. -#}

{#- Whether a moment lies in the range. -#}
{% macro in_range(ts) -%}
{% if has_range %}{{ ts }} >= {{ from_ns }} AND {{ ts }} < {{ until_ns }}{% else %}true{% endif %}
{%- endmacro %}

{#- Whether an interval has time in the range, or ends in it. -#}
{% macro touches_range(start, end) -%}
{% if has_range %}{{ end }} >= {{ from_ns }} AND {{ start }} < {{ until_ns }}{% else %}true{% endif %}
{%- endmacro %}

{#- The part of an interval's length that lies in the range; NULL if the length is. -#}
{% macro clipped(length, start, end) -%}
{% if has_range -%}
CASE WHEN {{ length }} IS NOT NULL THEN greatest(0, least({{ end }}, {{ until_ns }}) - greatest({{ start }}, {{ from_ns }})) END
{%- else %}{{ length }}{% endif %}
{%- endmacro %}

{#- Whether a lifetime, whose ends are NULL outside the trace, has time in the range. -#}
{% macro alive_in_range(start, end) -%}
{% if has_range %}coalesce({{ end }} >= {{ from_ns }}, true) AND coalesce({{ start }} < {{ until_ns }}, true){% else %}true{% endif %}
{%- endmacro %}

{#- One number for a stack and its trace, by which its text is joined in the end. -#}
{% macro place(stack_id) -%}
trace_number * 4294967296 + {{ stack_id }}
{%- endmacro %}

{#- The ids that `facts` must be summed by for the chosen dimensions and filters. -#}
{% macro fact_ids(besides=[], without=[]) -%}
{{ (["trace_id"] + ids + besides) | unique | reject("in", without) | join(", ") }}
{%- endmacro %}

{#- The CTE `named`: `facts` with its trace's scope and the names of its ids. -#}
{% macro named(extra="", without=[]) -%}
named AS (
  SELECT facts.*, scope.* EXCLUDE (trace_id){% for id in lookup_ids %}{% if id not in without %},
    {{ lookup_columns[loop.index0] }}{% endif %}{% endfor %}{% if extra %},
    {{ extra }}{% endif %}
  FROM facts
  JOIN scope ON scope.trace_id = facts.trace_id
{% for id in lookup_ids %}{% if id not in without %}
  LEFT JOIN {{ lookup_joins[loop.index0] }}
{% endif %}{% endfor %}
)
{%- endmacro %}

{#- For tables whose rows can name a process without a thread: the ids to sum by, and `named`. -#}
{% macro actor_ids(besides=[]) -%}
{{ fact_ids(["thread_key", "process_key", "process_name", "pid", "tid"] + besides) }}
{%- endmacro %}

{% macro named_by_actor() -%}
named AS (
  SELECT facts.*, scope.* EXCLUDE (trace_id), who.thread_name, CASE WHEN facts.tid <> 0 THEN facts.thread_key END AS lifetime
{%- for id in lookup_ids %}{% if id != "thread_key" %}, {{ lookup_columns[loop.index0] }}{% endif %}{% endfor %}
  FROM facts
  JOIN scope ON scope.trace_id = facts.trace_id
  LEFT JOIN thread_names who ON who.trace_id = facts.trace_id AND who.thread_key = facts.thread_key
{% for id in lookup_ids %}{% if id != "thread_key" %}
  LEFT JOIN {{ lookup_joins[loop.index0] }}
{% endif %}{% endfor %}
)
{%- endmacro %}

{#- Whether an NTSTATUS is an error. -#}
{% macro failed(status) -%}
{{ status }} >= 3221225472
{%- endmacro %}

{#- The CTE `report`: one row of the caller's measures for each group of `named`. -#}
{% macro grouped(besides=[], source="named") -%}
report AS (
  SELECT {{ (groups + besides) | join(", ") }},
{% for stack in stack_keys %}
    min({{ place(stack ~ "_id") }}) AS {{ stack }}_place,
{% endfor %}
{{ caller() }}
  FROM {{ source }}
{% if source == "named" %}
  WHERE {{ who_filter }}
{% endif %}
  GROUP BY {{ (groups + besides) | join(", ") }}
)
{%- endmacro %}

{#- A time as a percentage of the group's range, or with capacity_ns of all its CPUs' time. -#}
{% macro percent(time_ns, of="capacity_ns") -%}
100 * {{ time_ns }} / nullif(max({{ of }}), 0)
{%- endmacro %}

{#- The first columns of a report that lists single rows. -#}
{% macro labelled() -%}
scope.group_number, scope.trace_id, scope.trace_name
{%- endmacro %}
