-- One row per case and item that fills its list: the first in `items.place` that it neither holds nor has been given.
-- Joins as written: the cases must stream past the items.
WITH short AS (
    SELECT case_id, group_id, size, coalesce(given, 0) AS given
    FROM $cases LEFT JOIN (SELECT case_id, count(*) AS given FROM $chosen GROUP BY case_id) USING (case_id)
    WHERE coalesce(given, 0) < $top
)
SELECT
    case_id,
    item_id,
    given + row_number() OVER (PARTITION BY case_id ORDER BY place) AS rank,
    CAST(NULL AS DOUBLE) AS score
FROM (SELECT *, unnest(range(1, size + $top + 1)) AS place FROM short)
JOIN $items USING (group_id, place)
ANTI JOIN (SELECT case_id, item_id FROM $held SEMI JOIN short USING (case_id)) USING (case_id, item_id)
ANTI JOIN (SELECT case_id, item_id FROM $chosen SEMI JOIN short USING (case_id)) USING (case_id, item_id)
QUALIFY rank <= $top
