-- One row per pair that sells together, of items that could join a family: its baskets beyond chance, as a share of the
-- baskets with either item.
WITH measured AS (
    SELECT pairs.prefix_id AS a, pairs.item_id AS b, (pairs.count - expected) / (a.count + b.count - pairs.count) AS share
    FROM $pairs AS pairs
    JOIN $items AS a ON a.item_id = pairs.prefix_id
    JOIN $items AS b ON b.item_id = pairs.item_id
    WHERE direction = 1 AND NOT list_has_any([pairs.prefix_id, pairs.item_id], CAST([$named] AS INTEGER[]))
),
close AS (
    SELECT unnest([a, b]) AS item_id FROM measured WHERE share >= $least
)
SELECT a, b, share
FROM measured
WHERE a IN (SELECT item_id FROM close) AND b IN (SELECT item_id FROM close)
