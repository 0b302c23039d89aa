-- One row per rule that could be a highlight, with its number and revenue as stored.
SELECT
    left_ids, right_ids, candidates.count, antecedent_count, consequent_count, baseline, candidates.adjusted_lift,
    stored.revenue, is_across, rule_id, critical_value, error, list_sort(left_ids || right_ids) AS item_ids
FROM $significant_rules AS candidates
JOIN $ordered_itemsets AS lhs ON lhs.itemset_id = candidates.antecedent_id
JOIN $ordered_itemsets AS rhs ON rhs.itemset_id = candidates.consequent_id
JOIN $stored_rules AS stored ON stored.antecedent_id = lhs.place AND stored.consequent_id = rhs.place
