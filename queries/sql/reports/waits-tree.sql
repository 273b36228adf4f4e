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
-- @warn unsplit wake-ups: some waits have no ReadyThread event (column unsplit), so wait_ms and ready_ms cover only the others; off_cpu_ms is complete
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
{% set waker = details[1:] %}
{% set measures = ["count", "off_cpu_ns", "max_off_cpu_ns", "wait_ns", "max_wait_ns", "ready_ns", "unsplit"] %}
{% if limit is none %}
waiters AS (
  SELECT {{ m.labelled() }}, {{ (waker + measures) | join(", ") }},
    array_concat({{ tree.step("process_label") }}, {{ tree.step("thread_label") }}, {{ tree.frames("frames") }}) AS first_steps
  FROM sums s
  JOIN scope ON scope.trace_id = s.trace_id
  JOIN thread_labels who ON who.trace_id = s.trace_id AND who.thread_key = s.thread_key
  LEFT JOIN {{ stacks }} k ON k.trace_id = s.trace_id AND k.stack_id = s.stack_id
),
{% else %}
-- The tree is trimmed once without the wakers. Only a wait whose whole stack is left needs its waker.
texts AS (
  SELECT trace_id, stack_id, arrow_cast(array_to_string(frames, chr(0)), 'Utf8View') AS text, cardinality(frames) AS height FROM {{ stacks }}
),
stacked AS (
  SELECT {{ m.labelled() }}, {{ (waker + measures) | join(", ") }}, process_label, thread_label, text, height
  FROM sums s
  LEFT JOIN texts k ON k.trace_id = s.trace_id AND k.stack_id = s.stack_id
  JOIN scope ON scope.trace_id = s.trace_id
  JOIN thread_labels who ON who.trace_id = s.trace_id AND who.thread_key = s.thread_key
),
shortened AS (
  SELECT * EXCLUDE (process_label, thread_label, text),
    kept_path({{ tree.ranking("off_cpu_ns") }}, process_label, thread_label, CASE WHEN height IS NULL THEN 'n/a' END, text)
      OVER ({{ "" if group_count == 1 else "PARTITION BY group_number" }}) AS first_steps
  FROM stacked
),
waiters AS (
  SELECT {{ groups | join(", ") }}, first_steps
    {%- for detail in waker %}, CASE WHEN cardinality(first_steps) = 2 + coalesce(height, 1) THEN {{ detail }} END AS {{ detail }}{% endfor %}
    {%- for measure in measures %}, {{ "max" if measure is startingwith("max") else "sum" }}({{ measure }}) AS {{ measure }}{% endfor %}
  FROM shortened
  GROUP BY ALL
),
{% endif %}
leaves AS (
  SELECT s.*,
    array_concat(first_steps,
      CASE
        WHEN readied_by_dpc THEN array_concat(make_array('[Readied by]'), {{ tree.frames("frames") }}, make_array('[DPC]'))
        WHEN NOT readied_by_dpc THEN array_concat(
          make_array('[Readied by]'), {{ tree.frames("frames") }}, {{ tree.step("process_label") }}, {{ tree.step("thread_label") }})
        ELSE array_pop_back(make_array(''))
      END) AS steps
  FROM waiters s
  LEFT JOIN thread_labels waker ON waker.trace_id = s.trace_id AND waker.thread_key = s.readying_thread_key
  LEFT JOIN {{ stacks }} r ON r.trace_id = s.trace_id AND r.stack_id = s.ready_stack_id
),
{{ tree.nodes(measures, "off_cpu_ns") }},
{% call m.grouped(["depth", "node", "path"], source="nodes") %}{{ w.measures() }}{% endcall %}
