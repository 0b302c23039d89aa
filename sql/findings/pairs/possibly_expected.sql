-- One row per pair that is not frequent, but whose expected count might reach the minimum: the product of its items'
-- bounds does. With the items ranked by bound, an item's partners are the first so many, so no other pair is looked at.
WITH ranked AS (
    SELECT
        item_id, group_key, bound,
        row_number() OVER (PARTITION BY group_key ORDER BY bound DESC, item_id) AS place
    FROM (SELECT item_id, $bound AS bound FROM $model_items) JOIN $items USING (item_id)
    WHERE bound > 0
),
last_places AS (
    SELECT group_key, bound, max(place) AS last_place FROM ranked GROUP BY group_key, bound
),
partners AS (
    SELECT item_id, ranked.group_key, unnest(range(1, least(place, last_place + 1))) AS place
    FROM (SELECT *, $min_count / bound AS needed FROM ranked) AS ranked
    ASOF JOIN last_places ON last_places.group_key = ranked.group_key AND needed <= last_places.bound
),
pairs AS (
    SELECT greatest(partners.item_id, ranked.item_id) AS prefix_id, least(partners.item_id, ranked.item_id) AS item_id
    FROM partners JOIN ranked USING (group_key, place)
)
SELECT 0 AS itemset_id, prefix_id, item_id, 0 AS count
FROM pairs ANTI JOIN $frequent_pairs USING (prefix_id, item_id)
