-- One row per item up to the last id, with the summed weights of the baskets that hold it, and of all those of its group.
-- A basket of one item says nothing of what goes together, so it is left out.
WITH weighted_baskets AS NOT MATERIALIZED (
    SELECT $group AS group_key, item_ids, $basket_weight AS weight
    FROM (SELECT *, array_length(item_ids) AS size FROM $baskets) AS sized
    WHERE size > 1
),
group_sums AS (
    SELECT group_key, dense_rank() OVER (ORDER BY group_key) AS group_id, sum(weight) AS group_sum
    FROM weighted_baskets
    GROUP BY group_key
),
item_sums AS (
    SELECT item_id, sum(weight) AS item_sum
    FROM (SELECT unnest(item_ids) AS item_id, weight FROM weighted_baskets)
    WHERE item_id <= $last_id
    GROUP BY item_id
)
SELECT item_id, group_id, CAST(item_sum AS FLOAT) AS item_sum, CAST(group_sum AS FLOAT) AS group_sum
FROM item_sums JOIN $items USING (item_id) JOIN group_sums USING (group_key)
ORDER BY item_id
