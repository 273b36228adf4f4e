-- Why a thread waited: the critical path through whoever woke it, and whoever woke them.
-- The segments follow one another in time and add up to the whole wait. A thread's waiting is replaced
-- by what its waker did meanwhile, across processes, until the waker was running or a DPC did the
-- waking. The thread that a DPC interrupted is never followed. --process, --thread and --range choose
-- the wait to start from: the longest, unless --at names one.
-- @needs wake-ups
-- @filters range, process, thread
-- @option at time =: Start from the wait that lasts through this time.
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
-- xparq has walked the chain; these are its segments.
{{ segments }},
report AS (
  SELECT {{ m.labelled() }}, segment, start_ns / 1e6 AS start_ms, (end_ns - start_ns) / 1e6 AS duration_ms, state, level,
    who.process_name, who.pid, who.tid, who.thread_name, wait_reason,
    CASE
      WHEN NOT readied_by_dpc THEN 'thread ' || waker.tid
      WHEN regexp_like(array_to_string(r.frames, ';'), '!Ki(TimerExpiration|ProcessExpiredTimerList|TimerWaitTest)') THEN 'timer'
      WHEN regexp_like(array_to_string(r.frames, ';'), '!Iop?fCompleteRequest') THEN 'I/O completion'
      WHEN readied_by_dpc THEN 'DPC'
    END AS woken_by,
    {{ m.place("s.stack_id") }} AS stack_place, {{ m.place("ready_stack_id") }} AS ready_stack_place
  FROM segments s
  JOIN scope ON scope.trace_id = s.trace_id
  JOIN thread_names who ON who.trace_id = s.trace_id AND who.thread_key = s.thread_key
  LEFT JOIN thread_names waker ON waker.trace_id = s.trace_id AND waker.thread_key = s.readying_thread_key
  LEFT JOIN stacks r ON r.trace_id = s.trace_id AND r.stack_id = s.ready_stack_id
)
