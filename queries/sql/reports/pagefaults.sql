-- Page faults of every type, soft ones too. `hardfaults` has the times and files of the hard ones.
-- @needs pagefaults
-- @by process, process_name, thread, type, module, function, stack, cpu
-- @default process, type
-- @filters range, process, thread
-- @order count DESC
-- @column count: Faults.
{% import "macros" as m %}
facts AS (
  SELECT {{ m.fact_ids() }}, count(*) AS count FROM pagefaults WHERE {{ m.in_range("ts_ns") }} GROUP BY {{ m.fact_ids() }}
),
{{ m.named() }},
{% call m.grouped() %}
    sum(count) AS count
{% endcall %}
