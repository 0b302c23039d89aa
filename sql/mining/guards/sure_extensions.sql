-- One row per number of a prefix's extensions that are sure to be frequent all together, with how many prefixes have it.
-- Each extension loses some of the prefix's baskets. If enough are left even when no two lose the same one, then every
-- combination of those extensions is frequent.
WITH extensions AS (
    SELECT
        child.prefix_id,
        child.item_id,
        prefix.$tested - min_count AS spare,
        sum(prefix.$tested - child.$tested) OVER (
            PARTITION BY child.prefix_id ORDER BY child.$tested DESC ROWS UNBOUNDED PRECEDING
        ) AS lost
    FROM $level AS child
    JOIN $prefixes AS prefix ON prefix.itemset_id = child.prefix_id
    JOIN $items ON $items.item_id = child.item_id
),
families AS (
    SELECT count(*) AS sure, min(item_id) AS item_id FROM extensions WHERE lost <= spare GROUP BY prefix_id
)
SELECT sure, count(*) AS prefixes, min(item_id) AS example_item
FROM families
GROUP BY sure
ORDER BY sure DESC
