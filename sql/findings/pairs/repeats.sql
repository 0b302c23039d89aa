-- One row per customer and counted pair that they have in several baskets. An item alone is a pair with the item 0.
WITH bought AS (
    SELECT customer, CAST(first_item AS INTEGER) AS prefix_id, CAST(partner AS INTEGER) AS item_id
    FROM (SELECT customer, first_item, unnest(partners) AS partner FROM $tails) AS candidates
    UNION ALL
    SELECT customer, item_id, 0 FROM (SELECT customer, unnest(item_ids) AS item_id FROM $baskets) AS lines
)
SELECT prefix_id, item_id, count(*) AS baskets
FROM bought JOIN $counted USING (prefix_id, item_id)
WHERE customer IS NOT NULL
GROUP BY customer, prefix_id, item_id
HAVING count(*) > 1
