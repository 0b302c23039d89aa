-- One row per stored itemset that some basket still holds, with the totals of the changed baskets added by their sign.
WITH corrections AS (
    SELECT old_id, sum(sign * baskets) AS baskets, sum(sign * revenue) AS revenue FROM $totals GROUP BY old_id
)
SELECT
    item_ids,
    CAST(count + coalesce(baskets, 0) AS BIGINT) AS count,
    CAST(itemsets.revenue + coalesce(corrections.revenue, 0) AS DECIMAL(38, 8)) AS revenue
FROM $itemsets AS itemsets LEFT JOIN corrections USING (old_id)
WHERE count + coalesce(baskets, 0) > 0
