-- The machine's hardware, Windows build and services.
-- @needs configuration
-- @option section text =: Only this section.
-- @rows 500
-- @order is_long_list, section, item, key
-- @empty section: there is no section $section; leave the option out to list them all
-- @column section: The subject, such as machine, cpu, disk, volume, nic, service or pnp.
-- @column item: Which one, where there can be several.
-- @column key: The fact's name.
-- @column value: The fact.
SELECT c.trace_id, section IN ('cpu', 'irq', 'pnp', 'service', 'volume_mapping') AS is_long_list, section, item, key, value
FROM sysconfig c
WHERE $section IS NULL OR section = lower($section)
