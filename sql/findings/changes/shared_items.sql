-- One row per item of any side, with one id for all sides. The commonest item comes first.
WITH merged AS (
    SELECT
        item,
        first(label ORDER BY label IS NULL, side, count DESC, label) AS label,
        CAST(sum(count) AS BIGINT) AS count,
        bool_and(is_fee) AS is_fee
    FROM $items
    GROUP BY item
)
SELECT
    CAST(row_number() OVER (ORDER BY count DESC, item DESC) AS INTEGER) AS item_id,
    0 AS group_key,
    *,
    item IN (SELECT unnest(antecedent || consequent) FROM $rules) AS is_in_a_rule
FROM merged
