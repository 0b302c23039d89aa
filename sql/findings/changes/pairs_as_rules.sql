-- One row per pair and direction, as a rule that no threshold of confidence has chosen.
WITH named AS (
    SELECT item_id, item, $group_text AS group_text FROM $items
)
SELECT
    a.group_text,
    unnest([[a.item], [b.item]]) AS antecedent,
    unnest([[b.item], [a.item]]) AS consequent,
    CAST(NULL AS VARCHAR) AS rule,
    pairs.count,
    CAST(NULL AS DOUBLE) AS confidence
FROM $pairs AS pairs
JOIN named AS a ON a.item_id = pairs.prefix_id
JOIN named AS b ON b.item_id = pairs.item_id
