-- One row per pair, rarer item first, with what chance would give it, and whether it is further off than chance explains.
WITH fees AS (
    SELECT item_id FROM $items WHERE is_fee
),
with_critical_values AS (
    SELECT pairs.*, critical_value
    FROM ($pairs) AS pairs
    JOIN $items AS items ON items.item_id = pairs.prefix_id
    JOIN $critical_values AS critical_values ON critical_values.group_key = items.group_key AND critical_values.length = 2
)
SELECT
    -- There may be many millions of pairs, so these two are kept narrow.
    * EXCLUDE (critical_value, error) REPLACE (CAST(count AS INTEGER) AS count, CAST(dispersion AS FLOAT) AS dispersion),
    CAST(CASE
        WHEN prefix_id IN (FROM fees) OR item_id IN (FROM fees) THEN 0
        WHEN $is_above_chance THEN 1
        WHEN $is_below_chance THEN -1
        ELSE 0
    END AS TINYINT) AS direction
FROM with_critical_values
