-- One row per row that was given a cluster.
SELECT id, CAST(cluster AS INTEGER) AS cluster, sqrt(square) AS distance
FROM ids POSITIONAL JOIN ($rows) AS assigned
