-- One row per group: the lowest threshold that the options allow, and the highest that any itemset could meet.
SELECT group_key, min_count AS floor, max($tested) AS ceiling
FROM $items JOIN $thresholds USING (group_key)
GROUP BY group_key, min_count
