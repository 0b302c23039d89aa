-- One row per match, with its reach: the visits that are within the gap after one of its ends, and meet its deadline.
SELECT
    ended.customer_id, sequence_id, ended.deadline,
    $ends,
    $reach
FROM (
$ended
) AS ended
JOIN $lines AS lines ON lines.customer_id = ended.customer_id AND lines.item_id = ended.item_id
WHERE $is_an_end
GROUP BY ended.customer_id, sequence_id, ended.deadline
