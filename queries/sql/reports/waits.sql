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
-- @warn unsplit: some waits have no ReadyThread event (column unsplit), so wait_ms and ready_ms cover only the others; off_cpu_ms is complete. The xperf flag DISPATCHER records them
{% import "macros" as m %}
{% include "waits" %},
facts AS (SELECT {{ m.fact_ids() }}, off_cpu_ns, wait_ns, ready_ns FROM waits),
{{ m.named() }},
{% call m.grouped() %}
    count(off_cpu_ns) AS count,
    sum(off_cpu_ns) / 1e6 AS off_cpu_ms,
    max(off_cpu_ns) / 1e6 AS max_off_cpu_ms,
    CASE WHEN count(wait_ns) = count(off_cpu_ns) OR max(wait_ns) > 0 THEN sum(wait_ns) / 1e6 END AS wait_ms,
    CASE WHEN count(wait_ns) = count(off_cpu_ns) OR max(wait_ns) > 0 THEN max(wait_ns) / 1e6 END AS max_wait_ms,
    sum(ready_ns) / 1e6 AS ready_ms,
    count(off_cpu_ns) - count(wait_ns) AS unsplit
{% endcall %}
