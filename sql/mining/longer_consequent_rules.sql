-- One row per confident rule made by moving one more item to the right. That never raises confidence, so only
-- confident rules need growing. Items move in descending order, so that each rule is made once.
SELECT
    whole.itemset_id,
    antecedent.itemset_id AS antecedent_id,
    consequent.itemset_id AS consequent_id,
    subsets.item_id AS moved_item,
    whole.count,
    antecedent.count AS antecedent_count
FROM subsets
JOIN $rules AS whole ON whole.antecedent_id = subsets.itemset_id AND subsets.item_id < whole.moved_item
JOIN frequent_itemsets AS antecedent ON antecedent.itemset_id = subsets.subset_id
JOIN frequent_itemsets AS consequent
    ON consequent.prefix_id = whole.consequent_id AND consequent.item_id = subsets.item_id
WHERE $is_confident
