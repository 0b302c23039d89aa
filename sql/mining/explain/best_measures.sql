-- One row: the highest confidence that any rule could have, and the highest lift of those that are confident enough.
SELECT
    (SELECT max(count / subset_count) FROM $subsets) AS confidence,
    (
        SELECT max(rules.count / antecedent_count * baskets / consequent.count)
        FROM $confident_rules AS rules
        JOIN $itemsets AS consequent ON consequent.itemset_id = consequent_id
        JOIN $items AS items ON items.item_id = moved_item
    ) AS lift
