-- Each trace with its name and its tags as a map: tags['build'].
SELECT t.trace_id, t.name AS trace_name, t.start_time, g.tags
FROM traces t
LEFT JOIN (
  SELECT trace_id, map(array_agg(arrow_cast(key, 'Utf8') ORDER BY key), array_agg(arrow_cast(value, 'Utf8') ORDER BY key)) AS tags
  FROM tags
  GROUP BY trace_id
) g ON g.trace_id = t.trace_id
