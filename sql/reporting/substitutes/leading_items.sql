-- One row per item that leads a list, with its first substitute if it has one. Each need is there once or, with
-- repeats, its other items come after the first of every need.
-- An item's sales are its revenue or, with no amounts, its baskets.
WITH reviewed AS (
    SELECT *, coalesce(revenue, baskets) AS sales FROM $review
),
leading_items AS (
    SELECT
        *,
        $figure AS figure,
        count(*) OVER () AS total,
        row_number() OVER (PARTITION BY need ORDER BY $figure DESC, item) > 1 AS is_repeat
    FROM reviewed
    WHERE $is_listed
    QUALIFY $with_repeats OR NOT is_repeat
    ORDER BY is_repeat, figure DESC, item
    LIMIT $most
)
SELECT item, sales, covered_share, sales * (1 - covered_share) AS at_risk, leading_items.customers, substitute, total
FROM leading_items LEFT JOIN (SELECT item, substitute FROM $substitutes WHERE rank = 1) USING (item)
ORDER BY is_repeat, figure DESC, item
