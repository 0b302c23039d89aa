-- One row per piece of a basket: its lines that agree in all but the listed columns, with a list of each of those.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the smaller tables.
WITH coded AS (
$lines
),
gathered AS (
    SELECT * EXCLUDE ($listed), list(struct_pack($listed)) AS lines FROM coded GROUP BY ALL
)
SELECT * EXCLUDE (lines), $lists
FROM gathered
ORDER BY slice, basket_key
