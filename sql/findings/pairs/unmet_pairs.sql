-- One row per pair that no basket holds, but whose expected count might reach the minimum.
WITH partners AS (
    SELECT item_id, group_key, unnest(range(1, least(place, last_place + 1))) AS place FROM $bounds
),
pairs AS (
    SELECT greatest(partners.item_id, bounds.item_id) AS prefix_id, least(partners.item_id, bounds.item_id) AS item_id
    FROM partners JOIN $bounds AS bounds USING (group_key, place)
),
met AS (
    SELECT prefix_id, counted.item_id
    FROM $counted AS counted JOIN $bounds AS bounds ON bounds.item_id = prefix_id
    WHERE counted.item_id <= reach
)
SELECT
    prefix_id, item_id, 0 AS count, CAST($revenue AS DOUBLE) AS revenue, CAST($customers AS INTEGER) AS customers,
    CAST(1 AS DOUBLE) AS dispersion
FROM pairs ANTI JOIN met USING (prefix_id, item_id)
