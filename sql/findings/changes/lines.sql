-- One row per basket and item that some rule has. Each unit numbers its own baskets.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its tables on them.
WITH numbered AS (
    SELECT side, unit, item_ids, CAST(row_number() OVER (PARTITION BY unit) AS INTEGER) AS basket
    FROM ($baskets) JOIN $units USING (side, group_text)
),
members AS (
    SELECT side, unit, basket, unnest(item_ids) AS item_id FROM numbered
)
SELECT unit, basket, id AS item_id
FROM members
JOIN (SELECT side, item_id, id FROM ($items) JOIN $names USING (item)) USING (side, item_id)
