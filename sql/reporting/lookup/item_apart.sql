-- One row per item asked for and each of the few items that are furthest below chance with it.
WITH apart (group_key, items, count, expected) AS (
    SELECT $group, [item_a, item_b], count, expected FROM $table WHERE relation = 'apart'
)
SELECT group_key, [item], list_filter(items, lambda other: other <> item), [], count, round(expected)
FROM apart, unnest(items) AS sides(item)
WHERE item IN (SELECT item FROM ($items))
QUALIFY row_number() OVER (PARTITION BY item ORDER BY expected - count DESC, items, group_key) <= $per_item
ORDER BY expected - count DESC, items, group_key, item
LIMIT $most
