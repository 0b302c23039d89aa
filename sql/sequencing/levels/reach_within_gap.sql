-- One row per match, with its reach: the visits that are within the gap after one of its ends, and meet its deadline.
SELECT
    customer_id, sequence_id, deadline,
    $ends,
    $reach
FROM (
$ended
) AS ended
-- The new names keep Spark from confusing the two sides' columns, which come from the same tables.
JOIN (SELECT customer_id AS buyer_id, item_id AS bought_id, $words FROM $lines JOIN $last_items USING (item_id)) AS bought
    ON buyer_id = customer_id AND bought_id = item_id
WHERE $is_an_end
GROUP BY customer_id, sequence_id, deadline
-- The next joins are several times as quick if each customer's rows lie together.
ORDER BY customer_id
