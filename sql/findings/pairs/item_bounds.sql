-- One row per item that might be expected to meet another in the minimum count of baskets: the product of their bounds
-- reaches it. With the items ranked by bound, an item's partners are those up to `last_place`, so no other pair is looked
-- at. None of them has an id above `reach`. The 1e-9 keeps rounding from losing a pair on the edge.
WITH ranked AS (
    SELECT
        item_id, group_key, bound,
        row_number() OVER (PARTITION BY group_key ORDER BY bound DESC, item_id) AS place,
        max(item_id) OVER (PARTITION BY group_key ORDER BY bound DESC) AS highest_id
    FROM (SELECT item_id, $bound AS bound FROM $model_items) JOIN $items USING (item_id)
    WHERE bound > 0
),
last_places AS (
    SELECT group_key, bound, max(place) AS last_place, max(highest_id) AS reach FROM ranked GROUP BY group_key, bound
)
SELECT item_id, ranked.group_key, place, last_place, reach
FROM (SELECT *, $min_count / bound * (1 - 1e-9) AS needed FROM ranked) AS ranked
ASOF JOIN last_places ON last_places.group_key = ranked.group_key AND needed <= last_places.bound
