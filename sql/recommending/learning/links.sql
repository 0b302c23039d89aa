-- One row per item and partner, for the few partners that the item makes likeliest. The score is the pair's baskets
-- beyond chance, as a share of the item's. Ten baskets are added to those, so that a rare item's luck counts for less.
WITH met AS (
    SELECT prefix_id, item_id, count - expected AS excess
    FROM $pairs
    WHERE count >= $min_count AND count > expected + 3 * sqrt(expected)
),
best AS (
    SELECT item_id, unnest(max(CAST(excess * 100 AS BIGINT) * $room + $room - 1 - partner, $most)) AS packed
    FROM (SELECT unnest([prefix_id, item_id]) AS item_id, unnest([item_id, prefix_id]) AS partner, excess FROM met)
    GROUP BY item_id
)
SELECT item_id, CAST($room - 1 - packed % $room AS INTEGER) AS partner, packed // $room / 100 / (count + 10) AS score
FROM best JOIN $items USING (item_id)
