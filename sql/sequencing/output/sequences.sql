-- One row per frequent sequence, with its items' text in place of their numbers.
WITH named AS (
    SELECT
        $stored_groups sequence_id, length, count, earlier_count, names_1.customers,
        [$items] AS items,
        [$step_numbers] AS step_numbers,
        concat($words) AS sequence
    FROM $sequences
    $joins
)
SELECT
    $groups sequence_id,
    [$steps][1:step_numbers[length]] AS steps,
    sequence,
    length,
    count,
    count / customers AS support,
    count / earlier_count AS confidence
FROM named
