-- Each driver's exclusive time in the range: trace_id, kind (DPC or ISR), module and exclusive_ns. The profiler's own
-- interrupt is left out.
-- @arguments from_ns, until_ns
SELECT trace_id, kind, module, sum(exclusive_ns) AS exclusive_ns
FROM (
  SELECT trace_id, kind, frame_id, sum(exclusive_in_range_ns) AS exclusive_ns
  FROM interrupts_in_range($from_ns, $until_ns, false)
  WHERE NOT is_sampling
  GROUP BY trace_id, kind, frame_id
) LEFT JOIN frames USING (trace_id, frame_id)
GROUP BY trace_id, kind, module
