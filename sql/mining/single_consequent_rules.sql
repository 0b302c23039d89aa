-- One row per confident rule with one item on the right. An item's id is also that of its own itemset.
SELECT
    whole.itemset_id,
    antecedent.itemset_id AS antecedent_id,
    CAST(subsets.item_id AS BIGINT) AS consequent_id,
    subsets.item_id AS moved_item,
    whole.count,
    antecedent.count AS antecedent_count
FROM subsets
JOIN frequent_itemsets AS whole ON whole.itemset_id = subsets.itemset_id
JOIN frequent_itemsets AS antecedent ON antecedent.itemset_id = subsets.subset_id
WHERE $is_confident
