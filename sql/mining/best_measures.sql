-- One row: the highest confidence that any rule could have, and the highest lift of those that are confident enough.
SELECT
    (
        SELECT max(whole.count / antecedent.count)
        FROM subsets
        JOIN frequent_itemsets AS whole ON whole.itemset_id = subsets.itemset_id
        JOIN frequent_itemsets AS antecedent ON antecedent.itemset_id = subsets.subset_id
    ) AS confidence,
    (
        SELECT max(rules.count / antecedent_count * $baskets / consequent.count)
        FROM rules_1 AS rules JOIN frequent_itemsets AS consequent ON consequent.itemset_id = rules.consequent_id
    ) AS lift
