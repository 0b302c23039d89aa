-- One row per item, period and kind of line, with its `units`, and its `value`: the money, or without any, the units.
-- A return's units are negative. An item that is sold by measure has one unit to a line.
WITH totals AS (
    SELECT totals.*, item_id, is_fee
    FROM $totals AS totals
    LEFT JOIN $codes USING (spelling)
    LEFT JOIN $items USING (item_id)
    -- A spelling that has an item but no number is one that --exclude names.
    WHERE item_id IS NOT NULL OR spelling IS NULL OR spelling IN (SELECT spelling FROM $spellings WHERE item IS NULL)
),
rates AS (
    SELECT item_id, sum(quantity) / sum(lines) AS quantity, sum(amount) / nullif(sum(quantity), 0) AS price
    FROM totals
    WHERE is_purchase AND NOT is_fee
    GROUP BY item_id
),
measured AS (
    SELECT item_id
    FROM rates, (SELECT quantile_disc(quantity, 0.5) AS usual_quantity, quantile_disc(price, 0.5) AS usual_price FROM rates)
    WHERE quantity >= $ratio * usual_quantity AND coalesce(price * $ratio <= usual_price, true)
)
SELECT
    item_id,
    is_after,
    is_purchase,
    CASE
        WHEN is_fee THEN 'fee'
        WHEN NOT is_purchase THEN 'return'
        WHEN item_id IS NULL OR NOT has_basket THEN 'unusable'
        WHEN has_customer THEN 'named'
        ELSE 'anonymous'
    END AS kind,
    measured.item_id IS NOT NULL AS is_by_measure,
    if(is_purchase, 1, -1) * if(is_by_measure AND quantity > 0, lines, quantity) AS units,
    coalesce(amount, units) AS value
FROM totals LEFT JOIN measured USING (item_id)
