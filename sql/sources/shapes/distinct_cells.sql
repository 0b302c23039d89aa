-- One row per distinct cell of a one-hot table, with its words for present and absent as numbers.
SELECT
    cell,
    CASE
        WHEN regexp_full_match(cell, $present) THEN '1'
        WHEN regexp_full_match(cell, $absent) THEN '0'
        ELSE cell
    END AS number
FROM (SELECT DISTINCT unnest($cells) AS cell FROM $table)
