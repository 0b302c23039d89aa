-- One row per rule, numbered from the highest lift. Ties end in the items' order, so ids never depend on timing.
WITH measured AS (
    SELECT
        *,
        count / antecedent_count AS confidence,
        CAST(count AS DOUBLE) * $baskets / (CAST(antecedent_count AS DOUBLE) * consequent_count) AS lift
    FROM strong_rules
)
SELECT
    row_number() OVER (ORDER BY lift DESC, confidence DESC, count DESC, antecedent.place, consequent.place) AS rule_id,
    measured.*
FROM measured
JOIN named_itemsets AS antecedent ON antecedent.itemset_id = antecedent_id
JOIN named_itemsets AS consequent ON consequent.itemset_id = consequent_id
