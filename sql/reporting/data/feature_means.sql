-- One row per feature: its mean over all rows, in original units.
SELECT feature, weighted_avg(value, size)
FROM $centroids JOIN $clusters USING (cluster)
GROUP BY feature
