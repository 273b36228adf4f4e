-- The machine's hardware, Windows build and services.
-- @needs configuration
-- @option section text =: Only this section.
-- @rows 500
-- @order is_long_list, section, item, key
-- @column section: The subject, such as machine, cpu, disk, volume, nic, service or pnp.
-- @column item: Which one, where there can be several.
-- @column key: The fact's name.
-- @column value: The fact.
{% import "macros" as m %}
report AS (
  SELECT {{ m.labelled() }}, section IN ('cpu', 'irq', 'pnp', 'service', 'volume_mapping') AS is_long_list, section, item, key, value
  FROM sysconfig c
  JOIN scope ON scope.trace_id = c.trace_id
{% if section %}
  WHERE section = lower({{ section }})
{% endif %}
)
