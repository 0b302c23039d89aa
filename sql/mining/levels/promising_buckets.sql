-- Count each rarer item's partners by bucket. No pair is frequent unless its bucket is (Park, Chen and Yu).
-- The buckets fit in an array, where millions of distinct pairs would need a hash table larger than the cache.
WITH basket_items AS (
    SELECT item_ids, unnest(item_ids) AS first_item$is_target FROM $baskets
),
pairs AS (
    SELECT first_item, unnest(item_ids) AS partner
    FROM basket_items
    WHERE first_item BETWEEN $first AND $last$is_counted
)
SELECT
    -- No two of the items have the same remainder, so it tells which is meant.
    (CAST(pairs.first_item AS UINTEGER) % $slots + $shift) % $slots + $first AS first_item,
    CAST(partner AS UINTEGER) % $buckets AS bucket
FROM pairs
WHERE partner < pairs.first_item
GROUP BY CAST(pairs.first_item AS UINTEGER) % $slots, CAST(partner AS UINTEGER) % $buckets
HAVING count(*) >= $min_count
