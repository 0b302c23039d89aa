-- One row per rule, with its measures.
SELECT
    rule_id,
    lhs.items AS antecedent,
    rhs.items AS consequent,
    lhs.caption || ' -> ' || rhs.caption AS rule,
    count,
    antecedent_count,
    consequent_count,
    count / $baskets AS support,
    confidence,
    lift,
    (CAST(count AS DOUBLE) * $baskets - CAST(antecedent_count AS DOUBLE) * consequent_count) / $baskets / $baskets AS leverage,
    CASE
        WHEN count = antecedent_count THEN CAST('inf' AS DOUBLE)
        ELSE (1 - consequent_count / $baskets) * antecedent_count / (antecedent_count - count)
    END AS conviction,
    count / (antecedent_count + consequent_count - count) AS jaccard,
    (confidence + count / consequent_count) / 2 AS kulczynski
FROM ranked_rules
JOIN named_itemsets AS lhs ON lhs.itemset_id = antecedent_id
JOIN named_itemsets AS rhs ON rhs.itemset_id = consequent_id
