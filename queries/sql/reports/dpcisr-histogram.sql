-- How long DPCs and ISRs took, in buckets that double from 1 us.
-- Each counts with its whole time from start to end, if it ends in the range.
-- @needs interrupts
-- @by kind, module, function, cpu, process, process_name, thread
-- @always kind
-- @filters range, process, thread
-- @rows 500
-- @order is_sampling, kind, up_to_us
-- @column over_us: The bucket holds times above this.
-- @column up_to_us: And up to this.
-- @column count: DPCs or ISRs in the bucket.
-- @column total_ms: Their time.
{% import "macros" as m %}
{% include "interrupts" %},
facts AS (
  SELECT {{ m.fact_ids() }}, doublings, count(*) AS count, sum(duration_ns) AS total_ns
  FROM (
    SELECT *, CAST(ceil(log2(CAST(greatest((duration_ns + 999) / 1000, 1) AS DOUBLE))) AS BIGINT) AS doublings
    FROM interrupts WHERE {{ m.in_range("ts_ns") }}
  )
  GROUP BY {{ m.fact_ids() }}, doublings
),
{{ m.named() }},
{% call m.grouped(["doublings"]) %}
    (1 << doublings) / 2 AS over_us,
    1 << doublings AS up_to_us,
    sum(count) AS count,
    sum(total_ns) / 1e6 AS total_ms
{% endcall %}
