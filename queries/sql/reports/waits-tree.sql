-- The waits as a tree: process, thread, waiting stack, readying stack, readying process and thread.
-- `xparq report waits --tree` is the same. The columns are those of `waits`.
-- @needs switches
-- @filters range, process, thread
-- @tree off_cpu_ms
-- @column count: Times off the CPU.
-- @column off_cpu_ms: Their length, clipped to the range.
-- @column max_off_cpu_ms: The longest.
-- @column wait_ms: The part until the wake-up; NULL if no wait has a wake-up in the trace.
-- @column max_wait_ms: The longest such part.
-- @column ready_ms: The part from the wake-up or preemption until the thread had a CPU.
-- @column unsplit: Waits with no wake-up in the trace.
-- @warn unsplit: some waits have no ReadyThread event (column unsplit), so wait_ms and ready_ms cover only the others; off_cpu_ms is complete. The xperf flag DISPATCHER records them
{% import "macros" as m %}{% import "trees" as tree %}
{% import "waits" as w %}
{{ w.rows() }},
{% if limit is not none %}
-- Nothing under a thread is heavier than the thread, so only the heaviest threads keep their stacks.
heavy AS (
  SELECT trace_id AS heavy_trace_id, thread_key AS heavy_key FROM waits
  GROUP BY trace_id, thread_key
  QUALIFY rank() OVER (PARTITION BY trace_id ORDER BY sum(off_cpu_ns) DESC NULLS LAST) <= {{ limit }}
),
{% endif %}
{% set details = ["stack_id", "ready_stack_id", "readying_thread_key", "readied_by_dpc"] %}
sums AS (
  SELECT trace_id, thread_key, {{ details | join(", ") }}, {{ w.sums() }}
{% if limit is none %}
  FROM waits
{% else %}
  FROM (
    SELECT trace_id, thread_key, off_cpu_ns, wait_ns, ready_ns
      {%- for detail in details %}, CASE WHEN heavy_key IS NOT NULL THEN {{ detail }} END AS {{ detail }}{% endfor %}
    FROM waits LEFT JOIN heavy ON heavy_trace_id = trace_id AND heavy_key = thread_key
  )
{% endif %}
  GROUP BY trace_id, thread_key, {{ details | join(", ") }}
),
-- The steps are texts until the tree is trimmed, because lists are slow to join.
texts AS (SELECT trace_id, stack_id, arrow_cast(array_to_string(frames, chr(0)), 'Utf8View') AS text FROM stacks),
parts AS (
  SELECT {{ m.labelled() }}, s.* EXCLUDE (trace_id), who.process_label, who.thread_label, k.text AS stack, r.text AS ready_stack,
    waker.process_label AS waker_process, waker.thread_label AS waker_thread
  FROM sums s
  JOIN scope ON scope.trace_id = s.trace_id
  JOIN thread_labels who ON who.trace_id = s.trace_id AND who.thread_key = s.thread_key
  LEFT JOIN thread_labels waker ON waker.trace_id = s.trace_id AND waker.thread_key = s.readying_thread_key
  LEFT JOIN texts k ON k.trace_id = s.trace_id AND k.stack_id = s.stack_id
  LEFT JOIN texts r ON r.trace_id = s.trace_id AND r.stack_id = s.ready_stack_id
),
{% set steps %}
    process_label, thread_label, CASE WHEN stack IS NULL THEN 'n/a' END, stack,
    CASE WHEN readied_by_dpc IS NOT NULL THEN '[Readied by]' END,
    CASE WHEN readied_by_dpc IS NOT NULL AND ready_stack IS NULL THEN 'n/a' END, ready_stack,
    CASE WHEN readied_by_dpc THEN '[DPC]' WHEN NOT readied_by_dpc THEN coalesce(waker_process, 'n/a') END,
    CASE WHEN NOT readied_by_dpc THEN coalesce(waker_thread, 'n/a') END
{% endset %}
{% set measures = ["count", "off_cpu_ns", "max_off_cpu_ns", "wait_ns", "max_wait_ns", "ready_ns", "unsplit"] %}
leaves AS (
  SELECT {{ (groups + measures) | join(", ") }},
{% if limit is none %}
    string_to_array(arrow_cast(concat_ws(chr(0), {{ steps }}), 'Utf8'), chr(0))
{% else %}
    kept_path({{ tree.ranking("off_cpu_ns") }}, {{ steps }}) OVER ({{ "" if group_count == 1 else "PARTITION BY group_number" }})
{% endif %}
    AS steps
  FROM parts
),
{{ tree.nodes(measures) }},
{% call m.grouped(["depth", "node", "path"], source="nodes") %}{{ w.measures() }}{% endcall %}
