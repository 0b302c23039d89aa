-- One row per pair of items that is beyond chance in either order, from the one with fewer buyers.
SELECT DISTINCT
    CASE WHEN (a.count, first_id) < (b.count, next_id) THEN first_id ELSE next_id END AS rarer_id,
    first_id + next_id - rarer_id AS other_id
FROM $pairs
JOIN $items AS a ON a.sequence_id = first_id
JOIN $items AS b ON b.sequence_id = next_id
