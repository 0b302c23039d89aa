-- One row per itemset that some basket holds, with these totals added to its own.
SELECT tree.* REPLACE (
    CAST(tree.count + coalesce(totals.count, 0) AS BIGINT) AS count,
    CAST(tree.revenue + coalesce(totals.revenue, 0) AS DECIMAL(38, 8)) AS revenue
)
FROM $tree AS tree LEFT JOIN $totals AS totals USING (itemset_id)
WHERE tree.count + coalesce(totals.count, 0) > 0
