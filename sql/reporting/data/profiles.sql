-- One row per feature of each of the largest clusters.
SELECT cluster, size, feature, value, contrast
FROM (SELECT * FROM $clusters ORDER BY size DESC, cluster LIMIT $most) AS largest
JOIN $centroids USING (cluster)
JOIN (SELECT * FROM unnest([$features]) WITH ORDINALITY AS listed(feature, place)) AS features USING (feature)
ORDER BY cluster, place
