-- One tidy row for each trace, metric and item, for a dashboard or a spreadsheet; `compare` uses the same.
-- Items are names, never ids, so that they match across runs. Idle threads are left out. A metric that adds
-- up has the item [Total] in each trace that recorded its events, and no row in any other. --process and
-- --thread do not apply to dpc, isr, elapsed and marks.
-- @reads cswitch, samples, diskio, hardfaults, dpcisr
-- @filters range, process, thread
-- @option metric metrics =: The metrics, separated by commas. By default all but function, lifetime_count, lifetime_unfinished and marks_count.
-- @option start text =: With --stop: the metric region measures from each event or mark of this name to its stop.
-- @option stop text =: The name that ends it.
-- @rows 100
-- @order metric, value DESC, item
-- @column start_time: When the trace was recorded.
-- @column tags: Its tags, as one text.
-- @column tag:KEY: Each of them in a column of its own.
-- @column metric: What is measured.
-- @column item: The process, module, function, region or pair of marks.
-- @column value: The measure.
-- @column unit: ms, bytes or count.
-- @metric cpu ms cause sum: CPU time by process: by context switches, or else by samples. A trace that was filtered, so that over a tenth of its runs have no end, goes by samples if it has them.
-- @metric module ms cause sum: Weight by module.
-- @metric function ms cause sum: Weight by function, as module!function; module!? where there is no name.
-- @metric off_cpu ms sum: Time off the CPU by process, added up over its threads.
-- @metric wait ms sum: The part of that until a wake-up. It takes ReadyThread events.
-- @metric ready ms sum: The part spent ready for a CPU. It takes them too.
-- @metric disk ms cause sum: The disks' service time by process.
-- @metric disk_bytes bytes cause sum: Bytes read and written by process.
-- @metric hardfaults count cause sum: Hard faults by process.
-- @metric hardfault_time ms sum: The time in them.
-- @metric dpc ms cause sum: Exclusive DPC time by driver.
-- @metric isr ms cause sum: The same for ISRs, without the profiler's own.
-- @metric elapsed ms: The length of the range, or else of the trace, as the item [Total].
-- @metric lifetime ms of lifetime: From start to end of the processes that do both in the range; of several with one name, the mean.
-- @metric lifetime_count count of lifetime: Those processes.
-- @metric lifetime_unfinished count of lifetime: The processes that start in the range and do not end in it.
-- @metric marks ms of marks: The time from a mark to the next, as first..second; of repeats, the mean.
-- @metric marks_count count of marks: Those repeats.
-- @metric region ms of region: The duration of the regions that lie in the range, as provider/name; of repeats, the mean.
-- @metric region_count count of region: Those repeats.
-- @metric region_total ms of region: The sum of their durations.
-- @metric region_longest ms of region: The longest of them.
-- @metric region_unfinished count of region: The regions that start in the range and do not end in it.
{% import "macros" as m %}
{% set wanted = metric or ["cpu", "module", "off_cpu", "wait", "ready", "disk", "disk_bytes", "hardfaults", "hardfault_time", "dpc", "isr", "elapsed", "lifetime", "marks", "region", "region_count", "region_total", "region_longest", "region_unfinished"] %}
{% set busy = "coalesce(tid <> 0, true) AND " ~ who_filter %}
{% set process = "coalesce(lower(process_name), 'Unknown')" %}
{#- Each sum: its unit, the traces that can have it, and the table, condition, item and value of its parts. -#}
{% set off_cpu = busy ~ " AND " ~ m.touches_range("coalesce(last_switch_out_ns, ready_ts_ns)", "ts_ns") %}
{% set on_disk = who_filter ~ " AND " ~ m.touches_range("start_ns", "ts_ns") %}
{% set sums = [
  ("cpu", "ms", recorded.precise_cpu, "cswitch", busy, process, m.clipped("run_ns", "ts_ns", "ts_ns + run_ns")),
  ("cpu", "ms", recorded.samples ~ " AND NOT (" ~ recorded.precise_cpu ~ ")", "samples", busy ~ " AND " ~ m.in_range("ts_ns"), process, "weight_ns"),
  ("module", "ms", recorded.samples, "places", "true", "coalesce(module, '?')", "weight_ns"),
  ("function", "ms", recorded.samples, "places", "true", "coalesce(module, '?') || '!' || coalesce(function, '?')", "weight_ns"),
  ("off_cpu", "ms", recorded.switches, "cswitch", off_cpu, process, m.clipped("off_cpu_ns", "last_switch_out_ns", "ts_ns")),
  ("wait", "ms", recorded["wake-ups"], "cswitch", off_cpu, process, m.clipped("wait_ns", "last_switch_out_ns", "ready_ts_ns")),
  ("ready", "ms", recorded["wake-ups"], "cswitch", off_cpu, process, m.clipped("ready_ns", "ready_ts_ns", "ts_ns")),
  ("disk", "ms", recorded.disk, "diskio", on_disk, process, m.clipped("service_ns", "ts_ns - service_ns", "ts_ns")),
  ("disk_bytes", "bytes", recorded.disk, "diskio", who_filter ~ " AND " ~ m.in_range("ts_ns"), process, "size_bytes"),
  ("hardfaults", "count", recorded.faults, "hardfaults", who_filter ~ " AND " ~ m.in_range("ts_ns"), process, "1"),
  ("hardfault_time", "ms", recorded.faults, "hardfaults", on_disk, process, m.clipped("duration_ns", "start_ns", "ts_ns")),
  ("dpc", "ms", recorded.interrupts, "drivers", "kind = 'DPC'", "coalesce(module, '?')", "exclusive_ns"),
  ("isr", "ms", recorded.interrupts, "drivers", "kind = 'ISR'", "coalesce(module, '?')", "exclusive_ns"),
] %}
{% include "interrupts" %},
{% include "regions" %},
places AS (
  SELECT trace_id, module, function, weight_ns
  FROM (
    SELECT trace_id, frame_id, sum(weight_ns) AS weight_ns FROM samples WHERE {{ busy }} AND {{ m.in_range("ts_ns") }} GROUP BY trace_id, frame_id
  ) LEFT JOIN frames USING (trace_id, frame_id)
),
drivers AS (
  SELECT trace_id, kind, module, exclusive_ns
  FROM (
    SELECT trace_id, kind, frame_id, sum(exclusive_in_range_ns) AS exclusive_ns FROM interrupts WHERE NOT is_sampling GROUP BY trace_id, kind, frame_id
  ) LEFT JOIN frames USING (trace_id, frame_id)
),
parts AS (
  SELECT trace_id, '' AS metric, '' AS unit, '' AS item, 0 AS amount FROM scope WHERE false
{% for name, unit, traces, table, condition, item, value in sums if name in wanted %}
  UNION ALL
  SELECT trace_id, '{{ name }}' AS metric, '{{ unit }}' AS unit, {{ item }} AS item, amount FROM (
{% set by = "process_name" if item == process else ("module, function" if name == "function" else "module") %}
    SELECT trace_id, {{ by }}, sum({{ value }}) AS amount FROM {{ table }} WHERE {{ traces }} AND {{ condition }} GROUP BY trace_id, {{ by }}
  ) WHERE amount > 0
  UNION ALL
  SELECT trace_id, '{{ name }}' AS metric, '{{ unit }}' AS unit, '[Total]' AS item, 0 AS amount FROM scope WHERE {{ traces }}
{% endfor %}
),
durations AS (
  SELECT trace_id, 'lifetime' AS metric, {{ process }} AS item, start_ns, end_ns
  FROM (SELECT *, name AS process_name, CAST(NULL AS INT) AS tid FROM processes) WHERE {{ who_filter }}
  UNION ALL
  SELECT trace_id, 'marks', lag(label) OVER in_order || '..' || label, lag(ts_ns) OVER in_order, ts_ns
  FROM marks WINDOW in_order AS (PARTITION BY trace_id ORDER BY ts_ns, label)
  UNION ALL
  SELECT trace_id, 'region', {{ "name" if start else "provider || '/' || name" }}, start_ns, end_ns FROM intervals WHERE {{ who_filter }} OR pid IS NULL
),
repeats AS (
  SELECT trace_id, metric AS kind, item, avg(duration_ns) / 1e6 AS mean, count(duration_ns) * 1e0 AS count, sum(duration_ns) / 1e6 AS total,
    max(duration_ns) / 1e6 AS longest, (count(*) - count(duration_ns)) * 1e0 AS unfinished
  FROM (
    SELECT *, CASE WHEN {{ m.in_range("greatest(start_ns, end_ns - 1)") }} THEN end_ns - start_ns END AS duration_ns
    FROM durations WHERE item IS NOT NULL AND start_ns IS NOT NULL AND {{ m.in_range("start_ns") }}
  )
  GROUP BY trace_id, metric, item
),
measured AS (
  SELECT trace_id, metric, unit, item, CASE WHEN item = '[Total]' THEN total ELSE amount END / CASE unit WHEN 'ms' THEN 1e6 ELSE 1e0 END AS value
  FROM (
    SELECT *, sum(amount) OVER (PARTITION BY trace_id, metric) AS total
    FROM (SELECT trace_id, metric, unit, item, sum(amount) AS amount FROM parts GROUP BY trace_id, metric, unit, item)
  )
  UNION ALL
  SELECT trace_id, 'elapsed', 'ms', '[Total]', (until_ns - from_ns) / 1e6 FROM scope WHERE {{ "elapsed" in wanted }}
  UNION ALL
  SELECT * FROM (
    SELECT trace_id, unnest([kind, kind || '_count', kind || '_total', kind || '_longest', kind || '_unfinished']) AS metric,
      unnest(['ms', 'count', 'ms', 'ms', 'count']) AS unit, item, unnest([mean, count, total, longest, unfinished]) AS value
    FROM repeats
  )
  WHERE metric IN ('{{ wanted | join("', '") }}') AND value IS NOT NULL
),
described AS (
  SELECT trace_id, start_time, string_agg(key || '=' || value, ', ' ORDER BY key) AS tags
{%- for key, column in tag_columns %}, max(CASE WHEN key = {{ key }} THEN value END) AS {{ column }}{% endfor %}
  FROM traces LEFT JOIN tags USING (trace_id)
  GROUP BY trace_id, start_time
),
report AS (
  SELECT {{ m.labelled() }}, d.* EXCLUDE (trace_id), metric, item, value, unit
  FROM measured
  JOIN scope ON scope.trace_id = measured.trace_id
  JOIN described d ON d.trace_id = measured.trace_id
)
