-- One row per rule, with its measures. This is a stored view, so it keeps to SQL that DuckDB 1.0 knows.
WITH counted AS (
    SELECT
        $stored_groups
        rule_id,
        lhs.items AS antecedent,
        rhs.items AS consequent,
        '{' || lhs.caption || '} -> {' || rhs.caption || '}' AS rule,
        _rules.count,
        lhs.count AS antecedent_count,
        rhs.count AS consequent_count,
        is_redundant,
        revenue,
        adjusted_lift,
        -- The four cells of the rule's contingency table, and their total.
        CAST(_rules.count AS DOUBLE) AS with_both,
        CAST(lhs.count - _rules.count AS DOUBLE) AS left_only,
        CAST(rhs.count - _rules.count AS DOUBLE) AS right_only,
        CAST(lhs.baskets - lhs.count - rhs.count + _rules.count AS DOUBLE) AS neither,
        CAST(lhs.baskets AS DOUBLE) AS n
    FROM $rules AS _rules
    JOIN $itemsets AS lhs ON lhs.itemset_id = antecedent_id
    JOIN $itemsets AS rhs ON rhs.itemset_id = consequent_id
)
SELECT
    $groups
    rule_id,
    antecedent,
    consequent,
    rule,
    count,
    antecedent_count,
    consequent_count,
    with_both / n AS support,
    with_both / antecedent_count AS confidence,
    with_both * n / (CAST(antecedent_count AS DOUBLE) * consequent_count) AS lift,
    (with_both * neither - left_only * right_only) / (n * n) AS leverage,
    CASE WHEN left_only = 0 THEN CAST('inf' AS DOUBLE) ELSE (n - consequent_count) * antecedent_count / (n * left_only) END
        AS conviction,
    with_both / (n - neither) AS jaccard,
    (with_both / antecedent_count + with_both / consequent_count) / 2 AS kulczynski,
    at_least AS p_value,
    is_redundant,
    revenue,
    adjusted_lift,
    $rule_key AS rule_key
FROM (
$tested
)
