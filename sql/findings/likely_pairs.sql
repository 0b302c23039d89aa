-- One row per pair that level 2 did not find, but whose items are common enough that it might have been expected.
-- An item's partners are the first so many by reach, so no other pair is looked at.
WITH ranked AS (
    SELECT
        item_id, group_key, reach,
        row_number() OVER (PARTITION BY group_key ORDER BY reach DESC, item_id) AS place
    FROM (SELECT item_id, $reach AS reach FROM $chances) JOIN $items USING (item_id)
    WHERE reach > 0
),
limits AS (
    SELECT group_key, reach, max(place) AS last_place FROM ranked GROUP BY group_key, reach
),
partners AS (
    SELECT item_id, ranked.group_key, unnest(range(1, least(place, last_place + 1))) AS place
    FROM (SELECT *, $min_count / reach AS needed FROM ranked) AS ranked
    ASOF JOIN limits ON limits.group_key = ranked.group_key AND needed <= limits.reach
),
pairs AS (
    SELECT greatest(partners.item_id, ranked.item_id) AS prefix_id, least(partners.item_id, ranked.item_id) AS item_id
    FROM partners JOIN ranked USING (group_key, place)
)
SELECT 0 AS itemset_id, prefix_id, item_id, 0 AS count
FROM pairs ANTI JOIN $level USING (prefix_id, item_id)
