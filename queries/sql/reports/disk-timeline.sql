-- Reads, writes and disk usage in each interval.
-- @needs disk
-- @by disk, process, process_name, thread
-- @always disk
-- @filters range, process, thread
-- @option interval time = 1s: The length of an interval.
-- @rows 500
-- @order start_ms
-- @column start_ms: When the interval starts.
-- @column end_ms: When it ends. The first and the last are cut to the range.
-- @column reads: Reads that completed in the interval.
-- @column writes: Writes that did.
-- @column read_bytes: Bytes of those reads.
-- @column write_bytes: Bytes of those writes.
-- @column service_ms: Service time in the interval, flushes included.
-- @column usage_pct: That time as a share of the interval.
{% import "macros" as m %}{% import "timelines" as t %}
parts AS (
  SELECT {{ m.fact_ids() }}, operation, size_bytes, ts_ns, service_ns, {{ t.numbers("ts_ns - service_ns", "ts_ns + 1") }} AS number
  FROM diskio
  WHERE {{ m.touches_range("ts_ns - service_ns", "ts_ns") }}
),
counted AS (
  SELECT {{ m.fact_ids() }}, number, {{ t.part("ts_ns - service_ns", "ts_ns") }} AS service_ns,
    CASE completed WHEN 'Read' THEN 1 ELSE 0 END AS reads, CASE completed WHEN 'Read' THEN size_bytes ELSE 0 END AS read_bytes,
    CASE completed WHEN 'Write' THEN 1 ELSE 0 END AS writes, CASE completed WHEN 'Write' THEN size_bytes ELSE 0 END AS write_bytes
  FROM (SELECT *, CASE WHEN {{ m.in_range("ts_ns") }} AND {{ t.number("ts_ns") }} = number THEN operation END AS completed FROM parts)
),
{{ t.facts(["reads", "writes", "read_bytes", "write_bytes", "service_ns"]) }},
{{ m.named() }},
{% call m.grouped(["number"]) %}
{{ t.bounds() }}
    sum(reads) AS reads,
    sum(writes) AS writes,
    sum(read_bytes) AS read_bytes,
    sum(write_bytes) AS write_bytes,
    sum(service_ns) / 1e6 AS service_ms,
    {{ t.percent("sum(service_ns)", false) }} AS usage_pct
{% endcall %}
