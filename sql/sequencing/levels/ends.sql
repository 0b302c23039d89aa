-- One row per frequent sequence of $k items, customer who shows it, and deadline, with the visits on which it can end.
-- Joins as written: in any other order, every two matches of a customer would meet before the few that are wanted.
SELECT * FROM (
    SELECT
        a.customer_id, sequences.sequence_id, sequences.item_id, a.deadline,
        $ends
    FROM $parents AS a
    JOIN $sequences AS sequences ON sequences.prefix_id = a.sequence_id
    JOIN $merged_parents AS b ON b.customer_id = a.customer_id AND b.sequence_id = sequences.suffix_id
) AS joined
WHERE $has_ends
