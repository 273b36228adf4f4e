{#- Intervals are numbered from the range's start, or without --range from the trace's time 0. Division
    rounds towards zero, so for events before time 0 the origin moves back by whole intervals. -#}
{% set origin = from_ns if has_range else "least(0, (" ~ from_ns ~ " - " ~ interval ~ " + 1) / " ~ interval ~ " * " ~ interval ~ ")" %}

{#- The numbers of the intervals in which a stretch of time lies, one row for each. -#}
{% macro numbers(start, end) -%}
unnest(generate_series(
    (greatest({{ start }}, {{ from_ns }}) - {{ origin }}) / {{ interval }},
    (least(greatest({{ end }} - 1, {{ start }}, {{ from_ns }}), {{ until_ns }} - 1) - {{ origin }}) / {{ interval }}))
{%- endmacro %}

{#- The number of the interval of a moment. The trace's last moment belongs to its last interval. -#}
{% macro number(ts) -%}
(least({{ ts }}, {{ until_ns }} - 1) - {{ origin }}) / {{ interval }}
{%- endmacro %}

{% macro start_ns() -%}
greatest({{ origin }} + number * {{ interval }}, {{ from_ns }})
{%- endmacro %}

{% macro end_ns() -%}
least({{ origin }} + (number + 1) * {{ interval }}, {{ until_ns }})
{%- endmacro %}

{#- The part of a stretch of time that lies in interval `number`. -#}
{% macro part(start, end) -%}
greatest(0, least({{ end }}, {{ end_ns() }}) - greatest({{ start }}, {{ start_ns() }}))
{%- endmacro %}

{#- The CTE `facts`: `counted`, and rows of zeros, so that a quiet interval has a row too. Processes,
    threads and modules are too many for that. -#}
{% macro facts(measures) -%}
{% set own = (["trace_id"] + ids) | join(", ") %}
facts AS (
  SELECT *, {{ start_ns() }} AS start_ns, {{ end_ns() }} AS end_ns
  FROM (
    SELECT {{ own }}, number, {{ measures | join(", ") }} FROM counted
{% if not lookup_joins %}
    UNION ALL
    SELECT {{ own }}, {{ numbers(from_ns, until_ns) }}{% for measure in measures %}, 0 AS {{ measure }}{% endfor %}
{% if ids == ["cpu"] %}
    FROM (SELECT trace_id, CAST(unnest(range(cpu_count)) AS INT) AS cpu FROM scope)
{% elif ids %}
    FROM (SELECT DISTINCT {{ own }} FROM counted)
{% else %}
    FROM scope
{% endif %}
{% endif %}
  )
)
{%- endmacro %}

{#- A time as a percentage of the interval, on one CPU or on all. -#}
{% macro percent(time_ns, all_cpus="cpu" not in by) -%}
1e2 * {{ time_ns }} / nullif(max((end_ns - start_ns){% if all_cpus %} * 1e0 * cpu_count{% endif %}), 0)
{%- endmacro %}

{% macro bounds() -%}
    min(start_ns) / 1e6 AS start_ms,
    min(end_ns) / 1e6 AS end_ms,
{%- endmacro %}
