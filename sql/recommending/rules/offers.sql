-- One row per rule and real item that it suggests, numbered from the best. `item_id` is null if no new basket has it.
WITH suggestions AS (
    SELECT group_text, node, antecedent, len(antecedent) AS length, rule_id, confidence, lift, unnest(consequent) AS item
    FROM $stored_rules JOIN $antecedents USING (group_text, antecedent) JOIN $prefixes USING (path)
)
SELECT
    CAST(row_number() OVER (ORDER BY confidence DESC, lift DESC, item, length, rule_id) AS INTEGER) AS offer,
    CAST(dense_rank() OVER (ORDER BY item) AS INTEGER) AS suggested,
    node, item, item_id, confidence, lift, rule_id, label, antecedent
FROM suggestions LEFT JOIN $present_items USING (group_text, item) LEFT JOIN $labels USING (item)
WHERE item NOT IN (SELECT item_group FROM $hierarchy UNION ALL SELECT unnest(CAST([$excluded] AS VARCHAR[])))
