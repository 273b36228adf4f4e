-- Where threads waited and who woke them (WPA's wait analysis).
-- Time off the CPU is waiting plus being ready. Only ReadyThread events tell the two apart, so rows
-- are ranked by their sum. A preemption is all ready time. When a DPC did the waking, no thread is
-- named: the one that it interrupted is a bystander. A wait that the trace does not see end has no row.
-- @needs switches
-- @by process, process_name, thread, stack, ready_stack, readying_process, readying_thread, wait_reason, cpu
-- @default process, thread, stack, ready_stack, readying_thread
-- @filters range, process, thread
-- @order off_cpu_ms DESC
-- @column count: Times off the CPU.
-- @column off_cpu_ms: Their length, clipped to the range (WPA's TimeSinceLast).
-- @column max_off_cpu_ms: The longest.
-- @column wait_ms: The part until the wake-up (WPA's Waits); NULL if no wait has a wake-up in the trace.
-- @column max_wait_ms: The longest such part.
-- @column ready_ms: The part from the wake-up or preemption until the thread had a CPU (WPA's Ready).
-- @column unsplit: Waits with no wake-up in the trace. They are in off_cpu_ms, but in neither wait_ms nor ready_ms.
-- @warn unsplit wake-ups: some waits have no ReadyThread event (column unsplit), so wait_ms and ready_ms cover only the others; off_cpu_ms is complete
{% import "macros" as m %}{% import "waits" as w %}
{{ w.rows() }},
{% if not asked and limit is not none and group_count == 1 %}
-- By default nearly every wait is a row of its own, so the limit comes before the names.
-- There is one trace, so ids alone are enough to join on.
hashes AS (SELECT stack_id AS id, text_hash FROM stacks WHERE trace_id = {{ first_trace_id }}),
facts AS (
  SELECT {{ first_trace_id }} AS trace_id, thread_key, readying_thread_key, readied_by_dpc, min(own) AS stack_id,
    min(readying) AS ready_stack_id, {{ w.sums() }}
  FROM (SELECT *, stack_id AS own, ready_stack_id AS readying FROM waits WHERE trace_id = {{ first_trace_id }})
  LEFT JOIN hashes k ON k.id = own
  LEFT JOIN hashes r ON r.id = readying
  GROUP BY thread_key, readying_thread_key, readied_by_dpc, k.text_hash, r.text_hash
  ORDER BY off_cpu_ns DESC NULLS LAST, thread_key, stack_id, ready_stack_id, readying_thread_key
  LIMIT {{ limit }}
),
{% else %}
facts AS (SELECT {{ m.fact_ids() }}, {{ w.sums() }} FROM waits GROUP BY {{ m.fact_ids() }}),
{% endif %}
{{ m.named() }},
{% call m.grouped() %}{{ w.measures() }}{% endcall %}
