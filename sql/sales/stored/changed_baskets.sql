-- One row per touched basket as it was, with a sign of -1, and one as it is, with 1. Its lists are in no order.
WITH signed AS (
    SELECT *, unnest(list_filter([-was_stored::INTEGER, is_stored::INTEGER], lambda x: x <> 0)) AS sign
    FROM $lines
),
summed AS (
    SELECT basket_key, sign, item_id, $least coalesce(sum(amount), 0) AS amount
    FROM signed LEFT JOIN $codes USING (spelling)
    GROUP BY basket_key, sign, item_id
)
SELECT
    sign,
    $group AS group_key,
    $least
    coalesce(list(item_id) FILTER (item_id IS NOT NULL), []) AS item_ids,
    coalesce(list(amount) FILTER (item_id IS NOT NULL), []) AS amounts
FROM summed
GROUP BY basket_key, sign
