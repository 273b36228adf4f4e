-- Each program, library and driver that was mapped in the range. Drivers are listed under Idle.
-- @needs images
-- @filters range, process
-- @order process_key, base, load_ms
-- @column process_name: The process.
-- @column pid: Its id.
-- @column module: The file's name.
-- @column base: Its first address.
-- @column size_bytes: Its size in memory.
-- @column load_ms: When it was loaded; NULL if before the trace.
-- @column unload_ms: When it was unloaded; NULL if after the trace.
-- @column file_version: Its version.
-- @column pdb_name: Its PDB.
-- @column path: Its path.
SELECT i.trace_id, i.process_key, process_name, pid, name AS module, base, size AS size_bytes, load_ns / 1e6 AS load_ms,
  unload_ns / 1e6 AS unload_ms, file_version, pdb_name, path
FROM (SELECT * FROM images WHERE is_alive_in_range(load_ns, unload_ns, $from_ns, $until_ns)) i
JOIN (SELECT trace_id, process_key, name AS process_name FROM processes) p ON p.trace_id = i.trace_id AND p.process_key = i.process_key
WHERE $process_filter
