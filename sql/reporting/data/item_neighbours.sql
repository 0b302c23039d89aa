-- One row per item asked for and each of a few groups: the first items that are bought with it there.
WITH linked (group_key, item, rank, neighbour, score) AS (
    SELECT $group, item, rank, neighbour, score FROM $table WHERE score IS NOT NULL AND rank <= 5
)
SELECT group_key, [item], list(neighbour ORDER BY rank), []
FROM linked
WHERE item IN (SELECT item FROM ($wanted))
GROUP BY group_key, item
QUALIFY row_number() OVER (PARTITION BY item ORDER BY sum(score) DESC, group_key) <= $each
ORDER BY item, group_key
