-- One row per piece of a basket: its lines that agree in all but the columns that become lists.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the smaller tables.
WITH encoded AS (
$lines
),
gathered AS (
    SELECT * EXCLUDE ($list_columns), list(struct_pack($list_columns)) AS lines FROM encoded GROUP BY ALL
)
SELECT * EXCLUDE (lines), $lists
FROM gathered
ORDER BY partition_id, basket_key
