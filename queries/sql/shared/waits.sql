{#- Time off the CPU, for `waits` and `waits-tree`. -#}
{% import "macros" as m %}

{#- The CTE `waits`: each switch-in that ends such a time, clipped to the range. -#}
{% macro rows() -%}
waits AS (
  SELECT trace_id, thread_key, cpu, stack_id, ready_stack_id, wait_reason, readied_by_dpc,
    -- The thread that a DPC interrupted woke nobody.
    CASE WHEN NOT readied_by_dpc THEN readying_thread_key END AS readying_thread_key,
    {{ m.clipped("off_cpu_ns", "last_switch_out_ns", "ts_ns") }} AS off_cpu_ns,
    {{ m.clipped("wait_ns", "last_switch_out_ns", "ready_ts_ns") }} AS wait_ns,
    {{ m.clipped("ready_ns", "ready_ts_ns", "ts_ns") }} AS ready_ns
  FROM cswitch
  WHERE (off_cpu_ns IS NOT NULL OR ready_ns IS NOT NULL) AND {{ who_filter }}
    AND {{ m.touches_range("coalesce(last_switch_out_ns, ready_ts_ns)", "ts_ns") }}
)
{%- endmacro %}

{#- The first step: from `waits` to sums by ids. -#}
{% macro sums() -%}
count(off_cpu_ns) AS count, sum(off_cpu_ns) AS off_cpu_ns, max(off_cpu_ns) AS max_off_cpu_ns, sum(wait_ns) AS wait_ns,
    max(wait_ns) AS max_wait_ns, sum(ready_ns) AS ready_ns, count(off_cpu_ns) - count(wait_ns) AS unsplit
{%- endmacro %}

{#- The second: from those sums to the report's columns. -#}
{% macro measures() %}
    sum(count) AS count,
    sum(off_cpu_ns) / 1e6 AS off_cpu_ms,
    max(max_off_cpu_ns) / 1e6 AS max_off_cpu_ms,
    CASE WHEN sum(unsplit) = 0 OR max(max_wait_ns) > 0 THEN sum(wait_ns) / 1e6 END AS wait_ms,
    CASE WHEN sum(unsplit) = 0 OR max(max_wait_ns) > 0 THEN max(max_wait_ns) / 1e6 END AS max_wait_ms,
    sum(ready_ns) / 1e6 AS ready_ms,
    sum(unsplit) AS unsplit
{% endmacro %}
