-- One row per item and run of 64 baskets of one unit, with a bit for each that holds it.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its tables on them.
WITH numbered AS (
    SELECT side, unit, item_ids, row_number() OVER (PARTITION BY unit) AS position
    FROM ($baskets) JOIN $units USING (side, group_text)
),
members AS (
    SELECT side, unit, position, unnest(item_ids) AS item_id FROM numbered
)
SELECT
    id AS item_id,
    unit,
    CAST(position >> 6 AS INTEGER) AS word,
    bit_or(CAST(1 AS UBIGINT) << CAST(position & 63 AS UBIGINT)) AS bits
FROM members
JOIN (SELECT side, item_id, id FROM ($items) JOIN $names USING (item)) USING (side, item_id)
GROUP BY ALL
