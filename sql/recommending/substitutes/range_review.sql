-- One row per product. The needs are numbered from the one with the most revenue or, with no amounts, the most baskets.
WITH reviewed AS MATERIALIZED (
    SELECT * FROM $products JOIN ($figures) USING (item_id)
),
needs AS (
    SELECT
        cluster,
        row_number() OVER (ORDER BY sum(CAST(revenue AS DECIMAL(38, 8))) DESC, sum(baskets) DESC, min(item)) AS need,
        count(*) AS need_items
    FROM reviewed
    GROUP BY cluster
)
SELECT
    item,
    label,
    need,
    customers,
    revenue,
    covered_share,
    revenue * (1 - covered_share) AS revenue_at_risk,
    plain_covered_share,
    need_items,
    baskets,
    is_tested
FROM reviewed JOIN needs USING (cluster)
ORDER BY need, revenue DESC, baskets DESC, item
