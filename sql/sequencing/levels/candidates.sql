    -- One row per candidate and customer who shows it.
    SELECT a.sequence_id, b.sibling
    FROM (
        SELECT * FROM $matches JOIN $level USING (sequence_id)
        WHERE sequence_id BETWEEN $first AND $last AND sequence_id % $stride = 0
    ) AS a
    JOIN (
        SELECT * FROM $matches JOIN $level USING (sequence_id)
        WHERE prefix_id BETWEEN $first_suffix AND $last_suffix AND $can_follow
    ) AS b ON a.customer_id = b.customer_id AND $share_a_middle
    WHERE $is_shown
