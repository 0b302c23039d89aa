-- One row per need among the first that have several items: those items from the best selling, and their sales.
SELECT
    need,
    list(item ORDER BY revenue DESC, baskets DESC, item) AS items,
    sum(coalesce(revenue, baskets)) AS sales
FROM $review
WHERE need_items > 1
GROUP BY need
ORDER BY need
LIMIT $most
