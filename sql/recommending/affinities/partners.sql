-- One row per item and partner, for the few partners that the item makes likeliest. The score is the pair's baskets
-- beyond chance, as a share of the item's. The excess is counted in hundredths of a basket, to be a whole number.
-- Chance allows for basket size alone here, since an item of the same season or store is a good suggestion too.
-- Each pair comes once, with its rarer item as `prefix_id` and the other as `item_id`.
WITH fees AS (
    SELECT item_id FROM $items WHERE is_fee
),
strong_pairs AS (
    SELECT prefix_id, item_id, CAST((count - expected_by_size) * 100 AS BIGINT) AS excess_hundredths
    FROM $pairs
    WHERE count >= $min_count AND count > expected_by_size + $min_z_score * sqrt(expected_by_size)
        AND prefix_id NOT IN (FROM fees) AND item_id NOT IN (FROM fees)
),
both_ways AS (
    SELECT unnest([prefix_id, item_id]) AS item_id, unnest([item_id, prefix_id]) AS partner_id, excess_hundredths
    FROM strong_pairs
),
-- `max` keeps the largest few of each item's packed numbers. The id is counted down, so that ties go to the lower.
best AS (
    SELECT item_id, unnest(max(excess_hundredths * $id_limit + ($id_limit - 1 - partner_id), $per_item)) AS packed
    FROM both_ways
    GROUP BY item_id
)
SELECT
    item_id,
    CAST($id_limit - 1 - packed % $id_limit AS INTEGER) AS partner_id,
    packed // $id_limit / 100 / (count + $shrinkage) AS score
FROM best JOIN $items USING (item_id)
