-- One row per pair that sells together, with its similarity: its baskets beyond chance, over the baskets with either item.
-- An item with no pair that is similar enough can join no family, and is left out.
WITH measured AS (
    SELECT pairs.prefix_id AS a, pairs.item_id AS b, (pairs.count - expected) / (a.count + b.count - pairs.count) AS similarity
    FROM $pairs AS pairs
    JOIN $items AS a ON a.item_id = pairs.prefix_id
    JOIN $items AS b ON b.item_id = pairs.item_id
    WHERE direction = 1 AND NOT list_has_any([pairs.prefix_id, pairs.item_id], CAST([$chosen] AS INTEGER[]))
),
closely_linked AS (
    SELECT unnest([a, b]) AS item_id FROM measured WHERE similarity >= $least
)
SELECT a, b, similarity
FROM measured
WHERE a IN (SELECT item_id FROM closely_linked) AND b IN (SELECT item_id FROM closely_linked)
