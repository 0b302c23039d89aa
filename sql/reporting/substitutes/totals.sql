-- One row, on the whole range. An item's sales are its revenue or, with no amounts, its baskets.
WITH reviewed AS (
    SELECT *, coalesce(revenue, baskets) AS sales, item IN (SELECT item FROM $substitutes) AS has_substitute FROM $review
)
SELECT
    count(*) AS item_count,
    count(*) FILTER (has_substitute) AS replaceable,
    count(*) FILTER (NOT is_tested) AS untested,
    count(DISTINCT need) FILTER (need_items > 1) AS needs,
    count(revenue) > 0 AS has_revenue,
    coalesce(sum(sales) FILTER (has_substitute) / nullif(sum(sales), 0), 0) AS replaceable_share,
    coalesce(sum(sales) FILTER (NOT is_tested) / nullif(sum(sales), 0), 0) AS untested_share
FROM reviewed
