-- One row per basket and item that some rule has. Each sample numbers its own baskets.
-- The planner cannot tell that UNNEST gives many rows, so whatever reads this view must keep its joins as written.
WITH numbered AS (
    SELECT side, sample_id, item_ids, CAST(row_number() OVER (PARTITION BY sample_id) AS INTEGER) AS basket
    FROM ($baskets) JOIN $samples USING (side, group_text)
),
members AS (
    SELECT side, sample_id, basket, unnest(item_ids) AS item_id FROM numbered
)
SELECT sample_id, basket, id AS item_id
FROM members
JOIN (SELECT side, item_id, id FROM ($items) JOIN $shared_ids USING (item)) USING (side, item_id)
