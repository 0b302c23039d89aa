-- One row per pair. One that meets less often than expected has too few baskets to show its own dispersion, so it gets
-- that of two unrelated items whose buyers are as loyal as these items' are. The divisor is how many baskets the customer
-- of a typical line has.
-- Joins as written: the pairs must stream past the smaller table.
WITH loyalties AS MATERIALIZED (
    SELECT groups.item_id, (dispersion - 1) / sqrt(greatest(baskets * concentration, 1)) AS loyalty
    FROM $item_dispersions JOIN $groups AS groups ON groups.item_id = prefix_id JOIN $items AS items ON items.item_id = prefix_id
)
SELECT pairs.* REPLACE (CASE WHEN count < expected THEN round(1 + a.loyalty * b.loyalty, 2) ELSE dispersion END AS dispersion)
FROM ($pairs) AS pairs
JOIN loyalties AS a ON a.item_id = pairs.prefix_id
JOIN loyalties AS b ON b.item_id = pairs.item_id
