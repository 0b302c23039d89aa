-- One row per item up to $last, with the sums of the weights of its baskets, and of all those of its group. A basket of
-- one item says nothing of what goes together.
WITH weighted AS NOT MATERIALIZED (
    SELECT $group AS group_key, item_ids, $weight AS weight
    FROM (SELECT *, array_length(item_ids) AS size FROM $baskets) AS sized
    WHERE size > 1
),
groups AS (
    SELECT group_key, dense_rank() OVER (ORDER BY group_key) AS group_id, sum(weight) AS whole FROM weighted GROUP BY group_key
),
totals AS (
    SELECT item_id, sum(weight) AS total
    FROM (SELECT unnest(item_ids) AS item_id, weight FROM weighted)
    WHERE item_id <= $last
    GROUP BY item_id
)
SELECT item_id, group_id, CAST(total AS FLOAT) AS total, CAST(whole AS FLOAT) AS whole
FROM totals JOIN $items USING (item_id) JOIN groups USING (group_key)
ORDER BY item_id
