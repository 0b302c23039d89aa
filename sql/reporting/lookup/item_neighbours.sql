-- One row per item and group: all the items that are bought with it there.
WITH neighbours (group_key, item, rank, neighbour, score) AS (
    SELECT $group, item, rank, neighbour, score FROM $table WHERE score IS NOT NULL
)
SELECT
    group_key, item, list(neighbour ORDER BY rank), [],
    row_number() OVER (PARTITION BY item ORDER BY sum(score) DESC, group_key) AS place
FROM neighbours
GROUP BY group_key, item
