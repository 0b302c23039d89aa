-- One row per point to plot, the same every time. A few of each cluster come first, so that a small one is not missed.
WITH chosen AS (
    SELECT position, cluster
    FROM $points JOIN $labels USING (id)
    ORDER BY row_number() OVER (PARTITION BY cluster ORDER BY hash(position)) > $min_per_cluster, hash(position), position
    LIMIT $most
)
SELECT id, cluster, features
FROM $points JOIN chosen USING (position)
ORDER BY position
