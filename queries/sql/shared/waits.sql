{#- The CTE `waits`: each switch-in that ends time off the CPU, with its times clipped to the range. -#}
{% import "macros" as m %}
waits AS (
  SELECT trace_id, thread_key, cpu, stack_id, ready_stack_id, wait_reason, readied_by_dpc,
    -- The thread that a DPC interrupted woke nobody.
    CASE WHEN NOT readied_by_dpc THEN readying_thread_key END AS readying_thread_key,
    {{ m.clipped("off_cpu_ns", "last_switch_out_ns", "ts_ns") }} AS off_cpu_ns,
    {{ m.clipped("wait_ns", "last_switch_out_ns", "ready_ts_ns") }} AS wait_ns,
    {{ m.clipped("ready_ns", "ready_ts_ns", "ts_ns") }} AS ready_ns
  FROM cswitch
  WHERE (off_cpu_ns IS NOT NULL OR ready_ns IS NOT NULL)
    AND {{ m.touches_range("coalesce(last_switch_out_ns, ready_ts_ns)", "ts_ns") }}
)
