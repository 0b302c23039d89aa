-- One row per feature of each of the largest clusters. With no features, one row per cluster.
SELECT cluster, size, $medoid, feature, value, contrast
FROM (SELECT * FROM $clusters ORDER BY size DESC, cluster LIMIT $most) AS largest
LEFT JOIN $centroids USING (cluster)
LEFT JOIN (SELECT * FROM unnest(CAST([$features] AS VARCHAR[])) WITH ORDINALITY AS listed(feature, place)) AS features USING (feature)
ORDER BY cluster, place
