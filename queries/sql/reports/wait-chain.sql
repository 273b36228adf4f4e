-- Why a thread waited: the critical path through whoever woke it, and whoever woke them.
-- The segments follow one another in time and add up to the whole wait. A thread's waiting is replaced
-- by what its waker did meanwhile, across processes, until the waker was running or a DPC did the
-- waking. The thread that a DPC interrupted is never followed. --process, --thread and --range choose
-- the wait to start from: the longest, unless --at names one.
-- @needs wake-ups
-- @filters range, process, thread
-- @option at time =: Start from the wait that lasts through this time.
-- @rows 40
-- @order segment
-- @stacks stack, ready_stack
-- @column start_ms: When the segment starts.
-- @column duration_ms: Its length.
-- @column state: Running, Ready or Waiting; OffCpu for a wait with no wake-up in the trace; Unknown before a thread's first switch.
-- @column level: 0 for the thread asked about, 1 for its waker, and so on.
-- @column process_name: The process.
-- @column pid: Its id.
-- @column tid: The thread.
-- @column thread_name: Its name.
-- @column wait_reason: Why it waited, in a waiting segment and in the ready one after it.
-- @column woken_by: What ended that wait: thread N, timer, I/O completion, or DPC where the stack does not tell which.
{% import "macros" as m %}
-- xparq has walked the chain; each line is a segment.
lines AS (SELECT unnest(string_to_array({{ segments }}, chr(10))) AS line),
segments AS (
  SELECT
{% for name, type in [
  ("number_of_trace", "BIGINT"), ("segment", "BIGINT"), ("start_ns", "BIGINT"), ("end_ns", "BIGINT"), ("state", "VARCHAR"),
  ("level", "BIGINT"), ("thread_key", "INT"), ("wait_reason", "VARCHAR"), ("readying_thread_key", "INT"),
  ("readied_by_dpc", "BOOLEAN"), ("stack_id", "INT"), ("ready_stack_id", "INT"),
] %}
    CAST(nullif(split_part(line, ',', {{ loop.index }}), '') AS {{ type }}) AS {{ name }}{{ "" if loop.last else "," }}
{% endfor %}
  FROM lines
),
causes AS (
  SELECT trace_id, stack_id,
    CASE
      WHEN regexp_like(text, '!Ki(TimerExpiration|ProcessExpiredTimerList|TimerWaitTest)') THEN 'timer'
      WHEN regexp_like(text, '!Iop?fCompleteRequest') THEN 'I/O completion'
    END AS cause
  FROM (
    SELECT trace_id, stack_id, array_to_string(frames, ';') AS text FROM stacks
    WHERE EXISTS (SELECT 1 FROM readythread w WHERE w.in_dpc AND w.trace_id = stacks.trace_id AND w.stack_id = stacks.stack_id)
  )
),
report AS (
  SELECT {{ m.labelled() }}, segment, start_ns / 1e6 AS start_ms, (end_ns - start_ns) / 1e6 AS duration_ms, state, level,
    who.process_name, who.pid, who.tid, who.thread_name, wait_reason,
    CASE WHEN readied_by_dpc THEN coalesce(cause, 'DPC') ELSE 'thread ' || waker.tid END AS woken_by,
    {{ m.place("s.stack_id") }} AS stack_place, {{ m.place("ready_stack_id") }} AS ready_stack_place
  FROM segments s
  JOIN scope ON scope.trace_number = number_of_trace
  JOIN thread_names who ON who.trace_id = scope.trace_id AND who.thread_key = s.thread_key
  LEFT JOIN thread_names waker ON waker.trace_id = scope.trace_id AND waker.thread_key = s.readying_thread_key
  LEFT JOIN causes r ON r.trace_id = scope.trace_id AND r.stack_id = s.ready_stack_id
)
