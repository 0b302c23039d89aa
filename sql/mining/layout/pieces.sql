-- One row per slice and basket, with the spellings of all its lines.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the smaller tables.
WITH coded AS (
$lines
)
SELECT slice, basket_key, list(spelling) AS spellings
FROM coded
GROUP BY slice, basket_key
