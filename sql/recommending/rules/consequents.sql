-- One row per rule and item of its consequent that may be suggested: not a group of the hierarchy, and not excluded.
-- `priority` numbers the rows from the best. `item_id` is null if no new basket has the item, so `item_number` stands for it.
WITH rule_items AS (
    SELECT group_text, node, antecedent, len(antecedent) AS length, rule_id, confidence, lift, unnest(consequent) AS item
    FROM $rules JOIN $antecedents USING (group_text, antecedent) JOIN $prefix_tree USING (path)
)
SELECT
    CAST(row_number() OVER (ORDER BY confidence DESC, lift DESC, item, length, rule_id) AS INTEGER) AS priority,
    CAST(dense_rank() OVER (ORDER BY item) AS INTEGER) AS item_number,
    node, item, item_id, confidence, lift, rule_id, label, antecedent
FROM rule_items LEFT JOIN $new_items USING (group_text, item) LEFT JOIN $labels USING (item)
WHERE item NOT IN (SELECT item_group FROM $hierarchy UNION ALL SELECT unnest(CAST([$excluded] AS VARCHAR[])))
