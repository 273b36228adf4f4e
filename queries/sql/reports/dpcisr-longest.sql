-- The longest DPCs and ISRs, with their time and the thread that they interrupted.
-- The profiler's own interrupt is left out. The thread is known only if the trace has context switches.
-- @needs interrupts
-- @filters range, process, thread
-- @order duration_ms DESC, start_ms, cpu
-- @column start_ms: When it began.
-- @column duration_ms: Its whole time from start to end.
-- @column exclusive_ms: The same less those that interrupted it.
-- @column kind: DPC, TimerDPC, ThreadedDPC or ISR.
-- @column cpu: The processor.
-- @column module: The driver.
-- @column function: The routine.
-- @column process_name: The process that was interrupted.
-- @column pid: Its id.
-- @column tid: The thread that was interrupted.
SELECT d.trace_id, start_ns / 1e6 AS start_ms, duration_ns / 1e6 AS duration_ms, exclusive_ns / 1e6 AS exclusive_ms,
  kind, cpu, module, function, process_name, pid, tid
FROM (SELECT * FROM dpcisr WHERE NOT is_sampling AND touches_range(start_ns, ts_ns, $from_ns, $until_ns)) d
LEFT JOIN frames f ON f.trace_id = d.trace_id AND f.frame_id = d.frame_id
LEFT JOIN thread_names who ON who.trace_id = d.trace_id AND who.thread_key = d.interrupted_thread_key
WHERE $process_filter
