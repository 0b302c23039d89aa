-- One row per customer, or store, that some piece has, with its code. A new one gets the next code that is free.
WITH unknown AS (
    SELECT DISTINCT $column AS value FROM $new WHERE $column IS NOT NULL
    EXCEPT
    SELECT value FROM $known
)
SELECT code, value
FROM $known
WHERE $is_still_used
UNION ALL
SELECT CAST((SELECT coalesce(max(code), 0) FROM $known) + row_number() OVER (ORDER BY value) AS INTEGER), value
FROM unknown
