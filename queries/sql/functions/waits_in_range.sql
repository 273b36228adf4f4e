-- The rows of cswitch that end a time off the CPU in the range, with off_cpu_ns, wait_ns and ready_ns clipped to it.
-- readying_thread_key is NULL where a DPC did the waking, because the thread that it interrupted woke nobody.
-- @arguments from_ns, until_ns
SELECT * REPLACE (
  CASE WHEN NOT readied_by_dpc THEN readying_thread_key END AS readying_thread_key,
  clipped_ns(last_switch_out_ns, off_cpu_ns, $from_ns, $until_ns) AS off_cpu_ns,
  clipped_ns(last_switch_out_ns, wait_ns, $from_ns, $until_ns) AS wait_ns,
  clipped_ns(ready_ts_ns, ready_ns, $from_ns, $until_ns) AS ready_ns
)
FROM cswitch
WHERE (off_cpu_ns IS NOT NULL OR ready_ns IS NOT NULL)
  AND touches_range(coalesce(last_switch_out_ns, ready_ts_ns), ts_ns, $from_ns, $until_ns)
