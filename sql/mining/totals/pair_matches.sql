-- One row per basket and node of level 2 that it holds. A basket has few items and an item may have many branches, so
-- each of the basket's items is looked for among the branches. As one number, a pair can be looked up in an array.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its hash tables on them.
WITH lines AS (
    SELECT $carried item_ids, $start FROM $baskets
),
first_matches AS (
    SELECT lines.*, first_part FROM lines JOIN $first_branches USING (item_id)
),
pairs AS (
    SELECT first_matches.*, $entries unnest(item_ids) AS partner FROM first_matches
)
SELECT $carried $value item_ids, node
FROM pairs JOIN $branches ON first_part + partner = pair
WHERE partner <= item_id
