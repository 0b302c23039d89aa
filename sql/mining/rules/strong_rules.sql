-- One row per confident rule that has enough lift, and the chosen items.
SELECT
    rules.itemset_id,
    antecedent_id,
    consequent_id,
    moved_item,
    rules.count,
    antecedent_count,
    consequent.count AS consequent_count,
    baskets
FROM $rules AS rules
JOIN $frequent_itemsets AS consequent ON consequent.itemset_id = consequent_id
JOIN $items AS items ON items.item_id = moved_item
WHERE $is_strong
