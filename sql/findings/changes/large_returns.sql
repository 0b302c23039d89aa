-- One row per period and product whose returns take back a large share of all that the period sold: the three largest.
WITH sold AS (
    SELECT is_after, sum(value) AS total FROM $totals WHERE kind IN ('named', 'anonymous') GROUP BY is_after
)
SELECT is_after, coalesce(label, item), -sum(value) AS returned
FROM $totals JOIN $items USING (item_id) JOIN sold USING (is_after)
WHERE kind = 'return'
GROUP BY is_after, item, label, total
HAVING returned > $share * total
ORDER BY returned DESC, item, is_after
LIMIT 3
