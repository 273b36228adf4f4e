-- How many events each provider logged. Their values are in the table events.
-- @reads events
-- @by provider, event, level, process, process_name, thread, stack, cpu
-- @default event
-- @filters range, process, thread
-- @option provider text =: Only this provider, by name or GUID.
-- @option event text =: Only the events of this name.
-- @order count DESC
-- @column count: Events.
-- @column decoded: Those whose values a schema gave; the others have only their raw payload.
-- @column bytes: The size of their payloads.
-- @column first_ms: When the first was logged.
-- @column last_ms: When the last was.
{% import "macros" as m %}
facts AS (
  SELECT {{ m.actor_ids() }}, count(*) AS count, count(fields) AS decoded, sum(payload_bytes) AS bytes,
    min(ts_ns) AS first_ns, max(ts_ns) AS last_ns
  FROM events
  WHERE {{ m.in_range("ts_ns") }}
{% if provider %}
    AND lower(btrim({{ provider }}, '{}')) IN (lower(provider), provider_guid)
{% endif %}
{% if event %}
    AND {{ is_named("event", event) }}
{% endif %}
  GROUP BY {{ m.actor_ids() }}
),
{{ m.named_by_actor() }},
{% call m.grouped() %}
    sum(count) AS count,
    sum(decoded) AS decoded,
    sum(bytes) AS bytes,
    min(first_ns) / 1e6 AS first_ms,
    max(last_ns) / 1e6 AS last_ms
{% endcall %}
