-- Each module with its weight, the PDB that it needs, and why names are missing.
-- The weight is that of the samples taken in the module itself; idle threads are left out. A module
-- that occurs only further up in stacks has none, and can still lack names.
-- @filters range, process, thread
-- @order unresolved_ms DESC, weight_ms DESC, unresolved_frames DESC, module
-- @column module: The image, or the assembly or script of JIT code. NULL for code that is in neither.
-- @column weight_ms: The weight of the samples in it.
-- @column unresolved_ms: The part of that with no function name.
-- @column frames: Its distinct frames in the whole trace.
-- @column unresolved_frames: Those without a name.
-- @column pdb_name: The PDB that the trace asks for.
-- @column pdb_guid: Its GUID.
-- @column pdb_age: Its age.
-- @column reason: Why names are missing; NULL if none are.
WITH taken AS (
  SELECT trace_id, frame_id, sum(weight_ns) AS weight_ns
  FROM samples WHERE tid <> 0 AND in_range(ts_ns, $from_ns, $until_ns) AND $process_filter
  GROUP BY trace_id, frame_id
),
modules AS (
  SELECT trace_id, module, pdb_name, pdb_guid, pdb_age, coalesce(sum(weight_ns), 0) / 1e6 AS weight_ms,
    coalesce(sum(CASE WHEN function IS NULL THEN weight_ns END), 0) / 1e6 AS unresolved_ms,
    count(*) AS frames, count(*) - count(function) AS unresolved_frames, min(unresolved_reason) AS reason
  FROM frames LEFT JOIN taken USING (trace_id, frame_id)
  GROUP BY trace_id, module, pdb_name, pdb_guid, pdb_age
)
SELECT * EXCLUDE (reason),
  CASE WHEN unresolved_frames > 0 THEN coalesce(reason, 'not recorded; `xparq symbolize` finds out') END AS reason
FROM modules
