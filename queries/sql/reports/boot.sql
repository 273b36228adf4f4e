-- The phases of a boot or a shutdown, by when processes start and end, with CPU and disk use in each.
-- A boot is a trace in which the first smss.exe starts. Kernel lasts until then, Session manager until
-- winlogon.exe starts, Logon until explorer.exe starts, and Shell to the end. A shutdown is a trace in which
-- the last explorer.exe ends. Applications lasts until then, User session until the last program of a
-- user's session ends, Services until the last of session 0 does, and System to the end.
-- @needs processes
-- @reads cswitch, samples, diskio
-- @order start_ms, number
-- @cpu-time
-- @empty: no trace is of a boot or a shutdown: the first smss.exe does not start in it, nor does the last explorer.exe end
-- @column transition: Boot or Shutdown.
-- @column phase: The phase.
-- @column start_ms: When it starts.
-- @column duration_ms: Its length.
-- @column processes_started: Processes that start in it.
-- @column processes_ended: Those that end in it.
-- @column cpu_ms: CPU time of all but the idle threads: as the metric cpu. NULL with neither switches nor samples.
-- @column disk_ms: The disks' service time. NULL if disk I/O was not recorded.
-- @column disk_bytes: Bytes of the reads and writes that complete in it.
WITH programs AS (
  SELECT trace_id, lower(name) AS name, session_id, start_ns, end_ns,
    lower(name) IN ('csrss.exe', 'winlogon.exe', 'wininit.exe', 'dwm.exe', 'logonui.exe', 'fontdrvhost.exe') AS outlives_programs
  FROM processes WHERE NOT is_defunct
),
moments AS (
  SELECT trace_id,
    CASE WHEN bool_and(start_ns IS NOT NULL) FILTER (WHERE name = 'smss.exe') THEN min(start_ns) FILTER (WHERE name = 'smss.exe') END AS smss_ns,
    min(start_ns) FILTER (WHERE name = 'winlogon.exe') AS winlogon_ns,
    min(start_ns) FILTER (WHERE name = 'explorer.exe') AS shell_ns,
    CASE WHEN bool_and(end_ns IS NOT NULL) FILTER (WHERE name = 'explorer.exe') THEN max(end_ns) FILTER (WHERE name = 'explorer.exe') END AS shell_end_ns,
    max(end_ns) FILTER (WHERE session_id > 0 AND NOT outlives_programs) AS session_end_ns,
    max(end_ns) FILTER (WHERE session_id = 0 AND NOT outlives_programs) AS services_end_ns
  FROM programs GROUP BY trace_id
),
starts AS (
  SELECT trace_id, until_ns, unnest(range(8)) AS number, unnest([
    CASE WHEN smss_ns IS NOT NULL THEN from_ns END, smss_ns,
    CASE WHEN winlogon_ns >= smss_ns THEN winlogon_ns END, CASE WHEN shell_ns >= smss_ns THEN shell_ns END,
    CASE WHEN shell_end_ns IS NOT NULL AND smss_ns IS NULL THEN from_ns END, shell_end_ns,
    CASE WHEN shell_end_ns IS NOT NULL THEN greatest(shell_end_ns, session_end_ns) END,
    CASE WHEN shell_end_ns IS NOT NULL THEN greatest(shell_end_ns, session_end_ns, services_end_ns) END
  ]) AS from_ns
  FROM moments JOIN scope USING (trace_id)
),
phases AS (
  SELECT trace_id, number, from_ns, coalesce(lead(from_ns) OVER (PARTITION BY trace_id ORDER BY from_ns, number), until_ns) AS until_ns
  FROM starts WHERE from_ns IS NOT NULL
),
activity AS (
  SELECT trace_id, CASE WHEN is_precise THEN 'run' ELSE 'sample' END AS kind, ts_ns AS start_ns, end_ns, cpu_ns AS amount
  FROM cpu_time(NULL, NULL) WHERE tid <> 0 AND cpu_ns > 0
  UNION ALL
  SELECT trace_id, 'disk', ts_ns - service_ns, ts_ns, size_bytes FROM diskio
  UNION ALL
  -- A phase holds the times after from_ns, up to and including until_ns. Adding 1 ns puts a process's start in the
  -- phase that it begins, while its end stays in the phase that it ends.
  SELECT trace_id, 'start', start_ns + 1 AS at_ns, start_ns + 1, 1 FROM programs WHERE start_ns IS NOT NULL
  UNION ALL
  SELECT trace_id, 'end', end_ns AS at_ns, end_ns, 1 FROM programs WHERE end_ns IS NOT NULL
),
shares AS (
  SELECT p.*, kind, least(end_ns, until_ns) - greatest(start_ns, from_ns) AS overlap_ns, CASE WHEN end_ns <= until_ns THEN amount END AS amount
  FROM phases p LEFT JOIN activity a ON a.trace_id = p.trace_id AND a.end_ns > from_ns AND a.start_ns <= until_ns
),
totals AS (
  SELECT trace_id, number, from_ns / 1e6 AS start_ms, (until_ns - from_ns) / 1e6 AS duration_ms,
    count(*) FILTER (WHERE kind = 'start') AS processes_started, count(*) FILTER (WHERE kind = 'end') AS processes_ended,
    CASE WHEN has_events(trace_id, 'switches') OR has_events(trace_id, 'samples')
      THEN sum(CASE kind WHEN 'run' THEN overlap_ns WHEN 'sample' THEN amount ELSE 0 END) / 1e6 END AS cpu_ms,
    CASE WHEN has_events(trace_id, 'disk') THEN sum(CASE kind WHEN 'disk' THEN overlap_ns ELSE 0 END) / 1e6 END AS disk_ms,
    CASE WHEN has_events(trace_id, 'disk') THEN sum(CASE kind WHEN 'disk' THEN coalesce(amount, 0) ELSE 0 END) END AS disk_bytes
  FROM shares GROUP BY trace_id, number, from_ns, until_ns
)
SELECT *, CASE WHEN number < 4 THEN 'Boot' ELSE 'Shutdown' END AS transition,
  ['Kernel', 'Session manager', 'Logon', 'Shell', 'Applications', 'User session', 'Services', 'System'][number + 1] AS phase
FROM totals
