-- One row per rule that could be a highlight, with its number and revenue as stored. Its customers are not yet counted.
SELECT
    left_ids, right_ids, candidates.count, antecedent_count, consequent_count, baseline, candidates.adjusted_lift,
    stored.revenue, CAST(NULL AS BIGINT) AS customers, rule_id
FROM $significant_rules AS candidates
JOIN $ordered_itemsets AS lhs ON lhs.itemset_id = candidates.antecedent_id
JOIN $ordered_itemsets AS rhs ON rhs.itemset_id = candidates.consequent_id
JOIN $stored_rules AS stored ON stored.antecedent_id = lhs.place AND stored.consequent_id = rhs.place
