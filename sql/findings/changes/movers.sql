-- One row per item that is on a line of either period, from the one that moved most.
WITH summed AS (
    SELECT
        item_id,
        coalesce(sum(value) FILTER (NOT is_after), 0) AS before,
        coalesce(sum(value) FILTER (is_after), 0) AS after,
        bool_or(is_purchase AND NOT is_after) AS is_bought_before,
        bool_or(is_purchase AND is_after) AS is_bought_after
    FROM $totals
    GROUP BY item_id
)
SELECT
    item,
    label,
    category,
    before,
    after,
    after - before AS change,
    CASE WHEN is_bought_before = is_bought_after THEN 'continuing' WHEN is_bought_after THEN 'new' ELSE 'dropped' END AS status,
    is_fee
FROM summed JOIN $items USING (item_id)
ORDER BY abs(change) DESC, item
