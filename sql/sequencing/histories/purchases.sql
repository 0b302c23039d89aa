-- One row per customer and item: the visits on which they bought it (ends), and those soon enough after one (reach).
-- With a limit on the span, there is a row for each deadline: the last visit that is within the span of a purchase.
SELECT purchases.*
FROM (
    SELECT
        customer_id, item_id, deadline,
        $ends,
        $reach
    FROM $lines
    GROUP BY customer_id, item_id, deadline
) AS purchases
JOIN $item_order USING (item_id)
ORDER BY customer_id // $block, place
