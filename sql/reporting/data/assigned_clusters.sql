-- One row for each of the clusters that took the most assigned rows.
SELECT cluster, count(*) AS size, avg(distance)
FROM $assignments
GROUP BY cluster
ORDER BY size DESC, cluster
LIMIT $most
