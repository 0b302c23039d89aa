-- One row per rule among the N of highest support in its group. Ties go to confidence, then to the items' order.
SELECT rules.*
FROM $strong_rules AS rules
JOIN $items AS items ON items.item_id = moved_item
JOIN $ordered_itemsets AS antecedent ON antecedent.itemset_id = antecedent_id
JOIN $ordered_itemsets AS consequent ON consequent.itemset_id = consequent_id
QUALIFY row_number() OVER (
    PARTITION BY group_key ORDER BY rules.count DESC, antecedent_count, antecedent.place, consequent.place
) <= $top
