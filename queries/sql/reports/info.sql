-- What each trace is, what it recorded and what it lost.
-- @order start_time
-- @layout record
-- @column start_time: The wall-clock time at which the trace's time is 0.
-- @column begin_ms: When the kernel began logging.
-- @column end_ms: When it stopped.
-- @column duration_ms: The time between: the default range.
-- @column cpu_count: Logical processors.
-- @column os_version: Windows version.
-- @column os_build: Windows build.
-- @column clock: The clock that stamped the records.
-- @column kernel_flags: The kernel events that were switched on.
-- @column sample_interval_ms: The sampling interval.
-- @column record_count: Records of every kind.
-- @column samples: CPU samples.
-- @column switch_records: Context switch records; a compact one holds many switches.
-- @column wake_ups: ReadyThread events.
-- @column stack_records: Kernel and user halves of stacks.
-- @column disk_ios: Disk reads, writes and flushes.
-- @column dpcs_and_isrs: DPCs and ISRs.
-- @column events_lost: Events that Windows dropped.
-- @column buffers_lost: Buffers that Windows dropped.
-- @column diagnostics: The kinds of losses and warnings in the diagnostics table.
-- @column tags: The tags.
WITH counts AS (
  SELECT trace_id,
    sum(CASE WHEN provider = 'PerfInfo' AND event = 'Sample' THEN count ELSE 0 END) AS samples,
    sum(CASE WHEN provider = 'Thread' AND event LIKE '%CSwitch' THEN count ELSE 0 END) AS switch_records,
    sum(CASE WHEN provider = 'Thread' AND event = 'ReadyThread' THEN count ELSE 0 END) AS wake_ups,
    sum(CASE WHEN provider = 'StackWalk' AND event IN ('Stack', 'KeyKernel', 'KeyUser') THEN count ELSE 0 END) AS stack_records,
    sum(CASE WHEN provider = 'DiskIo' AND event IN ('Read', 'Write', 'Flush') THEN count ELSE 0 END) AS disk_ios,
    sum(CASE WHEN provider = 'PerfInfo' AND (event LIKE '%DPC' OR event LIKE '%ISR') THEN count ELSE 0 END) AS dpcs_and_isrs
  FROM event_counts
  GROUP BY trace_id
),
found_diagnostics AS (
  SELECT trace_id, string_agg(kind, ', ' ORDER BY kind) AS diagnostics FROM diagnostics WHERE severity <> 'note' GROUP BY trace_id
),
tag_texts AS (SELECT trace_id, string_agg(key || '=' || value, ', ' ORDER BY key) AS tags FROM tags GROUP BY trace_id)
SELECT t.trace_id, start_time, begin_ns / 1e6 AS begin_ms, end_ns / 1e6 AS end_ms,
  (end_ns - begin_ns) / 1e6 AS duration_ms, t.cpu_count, os_version, os_build, clock, kernel_flags,
  sample_interval_ns / 1e6 AS sample_interval_ms, record_count, counts.* EXCLUDE (trace_id),
  events_lost, buffers_lost, found_diagnostics.diagnostics, tag_texts.tags
FROM traces t
LEFT JOIN counts ON counts.trace_id = t.trace_id
LEFT JOIN found_diagnostics ON found_diagnostics.trace_id = t.trace_id
LEFT JOIN tag_texts ON tag_texts.trace_id = t.trace_id
