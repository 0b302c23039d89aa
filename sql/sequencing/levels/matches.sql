-- One row per frequent sequence of $k items, customer who shows it, and deadline: where it ends, and what may follow.
-- Joins as written: in any other order, every two matches of a customer would meet before the few that are wanted.
WITH ended AS (
    SELECT
        a.customer_id, sequences.sequence_id, a.deadline,
        $ends
    FROM $parents AS a
    JOIN $sequences AS sequences ON sequences.prefix_id = a.sequence_id
    JOIN ($merged_parents) AS b ON b.customer_id = a.customer_id AND b.sequence_id = sequences.suffix_id
)
SELECT
    ended.customer_id, sequence_id, ended.deadline,
    $all_ends,
    $reach
FROM (SELECT * FROM ended WHERE $has_ends) AS ended
JOIN $visits AS visits ON visits.customer_id = ended.customer_id
WHERE $is_an_end
GROUP BY ended.customer_id, sequence_id, ended.deadline
ORDER BY ended.customer_id // $block, sequence_id
