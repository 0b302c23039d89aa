-- One row per rule, as it is stored, in order from the highest lift. Ties go to confidence, then to the items' order.
SELECT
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
ORDER BY
    CAST(count AS DOUBLE) * baskets / (CAST(antecedent_count AS DOUBLE) * consequent_count) DESC,
    count / antecedent_count DESC,
    -- One key for the two places sorts faster than a key for each.
    (CAST(antecedent.place AS BIGINT) << 32) + consequent.place
