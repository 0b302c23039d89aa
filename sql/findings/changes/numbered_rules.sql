-- One row per rule, with the numbers of its three itemsets.
SELECT
    rule_id, antecedent, consequent, rule, has_fee,
    whole.itemset_id AS whole_id, lhs.itemset_id AS left_id, rhs.itemset_id AS right_id
FROM $rules AS rules
JOIN $itemsets AS whole ON whole.item_ids = rules.item_ids
JOIN $itemsets AS lhs ON lhs.item_ids = left_ids
JOIN $itemsets AS rhs ON rhs.item_ids = right_ids
