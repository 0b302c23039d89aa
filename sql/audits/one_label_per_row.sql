-- One row per cluster whose size is not its number of labels, and one if the labels are not one to each input row.
SELECT cluster, labelled, size
FROM (SELECT cluster, count(*) AS labelled FROM $labels GROUP BY cluster) AS counted
FULL JOIN $clusters USING (cluster)
WHERE labelled IS DISTINCT FROM size
UNION ALL
SELECT NULL, count(id), $rows
FROM $labels
HAVING count(id) <> $rows
