-- One row per basket and suggested item, each by its best rule. `matches` has the nodes whose paths the basket holds.
-- Joins as written: the planner cannot tell how many rows UNNEST and the recursion give.
WITH RECURSIVE matches AS (
    SELECT basket_number, node
    FROM (SELECT basket_number, unnest(item_ids) AS item_id FROM $baskets) AS basket_items
    JOIN (SELECT * FROM $prefix_tree WHERE parent IS NULL) AS roots USING (item_id)
    UNION ALL
    SELECT basket_number, child.node
    FROM matches
    JOIN $baskets USING (basket_number)
    JOIN $prefix_tree AS child ON child.parent = matches.node
    WHERE list_contains(item_ids, child.item_id)
),
best AS (
    SELECT basket_number, min(priority) AS priority
    FROM matches JOIN $consequents USING (node)
    GROUP BY basket_number, item_number
),
ranked AS (
    SELECT basket_number, priority, row_number() OVER (PARTITION BY basket_number ORDER BY priority) AS rank
    FROM best JOIN $consequents USING (priority) JOIN $baskets USING (basket_number)
    WHERE item_id IS NULL OR NOT list_contains(item_ids, item_id)
)
SELECT $groups $basket, rank, item, confidence, lift, rule_id, label, confidence AS score, antecedent AS because
FROM ranked JOIN $consequents USING (priority) JOIN $baskets USING (basket_number)
WHERE rank <= $top
ORDER BY basket_number, rank
