-- One row for each of the closest pairs of rows.
SELECT id_a, id_b, distance
FROM $distances
ORDER BY distance, id_a, id_b
LIMIT $most
