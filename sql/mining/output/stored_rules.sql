-- One row per rule, as it is stored, numbered from the highest lift. Ties go to confidence, then to the items' order.
SELECT
    row_number() OVER (
        ORDER BY CAST(count AS DOUBLE) * baskets / (CAST(antecedent_count AS DOUBLE) * consequent_count) DESC,
            count / antecedent_count DESC, antecedent.place, consequent.place
    ) AS rule_id,
    antecedent.place AS antecedent_id,
    consequent.place AS consequent_id,
    count,
    redundant.itemset_id IS NOT NULL AS is_redundant,
    CAST(revenue AS DOUBLE) AS revenue,
    adjusted_lift
FROM $rules AS rules
JOIN $ordered_itemsets AS antecedent ON antecedent.itemset_id = rules.antecedent_id
JOIN $ordered_itemsets AS consequent ON consequent.itemset_id = rules.consequent_id
LEFT JOIN $redundant_rules AS redundant
    ON redundant.itemset_id = rules.itemset_id AND redundant.consequent_id = rules.consequent_id
LEFT JOIN $revenues AS revenues ON revenues.itemset_id = rules.itemset_id
