-- One row per item asked for and each of a few groups: the first items that are bought with it there.
WITH neighbours (group_key, item, rank, neighbour, score) AS (
    SELECT $group, item, rank, neighbour, score FROM $table WHERE score IS NOT NULL AND rank <= $neighbours
)
SELECT group_key, [item], list(neighbour ORDER BY rank), []
FROM neighbours
WHERE item IN (SELECT item FROM ($items))
GROUP BY group_key, item
QUALIFY row_number() OVER (PARTITION BY item ORDER BY sum(score) DESC, group_key) <= $per_item
ORDER BY item, group_key
