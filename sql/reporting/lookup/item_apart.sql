-- One row per item and each item that is kept apart from it, from the furthest below chance.
WITH apart (group_key, items, count, expected) AS (
    SELECT $group, [item_a, item_b], count, expected FROM $table WHERE relation = 'apart'
)
SELECT
    group_key, item, list_filter(items, lambda other: other <> item), [], count, round(expected),
    row_number() OVER (PARTITION BY item ORDER BY expected - count DESC, items, group_key) AS place
FROM apart, unnest(items) AS sides(item)
