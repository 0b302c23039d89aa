-- One row per number of sure extensions, with how many prefixes have so many. An extension is an item that the level
-- adds to a prefix, and each loses some of the prefix's baskets. Some extensions are sure if enough baskets are left
-- even when no two lose the same one. Every combination of those is then frequent.
WITH extensions AS (
    SELECT
        child.prefix_id,
        child.item_id,
        prefix.$tested_count - min_count AS spare_baskets,
        sum(prefix.$tested_count - child.$tested_count) OVER (
            PARTITION BY child.prefix_id ORDER BY child.$tested_count DESC ROWS UNBOUNDED PRECEDING
        ) AS lost_baskets
    FROM $level AS child
    JOIN $prefixes AS prefix ON prefix.itemset_id = child.prefix_id
    JOIN $items AS items ON items.item_id = child.item_id
),
by_prefix AS (
    SELECT count(*) AS sure, min(item_id) AS item_id FROM extensions WHERE lost_baskets <= spare_baskets GROUP BY prefix_id
)
SELECT sure, count(*) AS prefixes, min(item_id) AS example_item
FROM by_prefix
GROUP BY sure
ORDER BY sure DESC
