-- Each row of a table with start_ns and end_ns, once for each bucket that it touches. It adds bucket_ns, the bucket's
-- start, and part_ns, the row's time in that bucket.
-- @arguments intervals, width_ns, origin_ns
SELECT *, overlap_ns(start_ns, end_ns, bucket_ns, bucket_ns + $width_ns) AS part_ns
FROM (SELECT *, unnest(buckets(start_ns, end_ns, $width_ns, $origin_ns)) AS bucket_ns FROM intervals)
