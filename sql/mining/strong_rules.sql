-- One row per confident rule that has enough lift.
SELECT rules.itemset_id, antecedent_id, consequent_id, rules.count, antecedent_count, consequent.count AS consequent_count
FROM ($rules) AS rules
JOIN frequent_itemsets AS consequent ON consequent.itemset_id = rules.consequent_id
WHERE $has_lift
