-- One row per family, from the best selling, with its items in the same order.
WITH members (group_key, family, name, item) AS (
    SELECT $group, family, name, item FROM $table
)
SELECT group_key, any_value(name) AS name, list(item ORDER BY baskets DESC, item) AS items
FROM members LEFT JOIN ($captions) USING (item)
GROUP BY group_key, family
ORDER BY family, group_key
