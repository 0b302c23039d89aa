-- One row per cluster asked for: the ids of the rows that are nearest to its centroid.
SELECT cluster, min_by(id, (distance, id), $most)
FROM $labels
WHERE cluster IN ($clusters)
GROUP BY cluster
