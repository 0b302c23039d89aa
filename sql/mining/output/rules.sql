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
        -- The four cells of the rule's contingency table, and their total.
        CAST(_rules.count AS DOUBLE) AS with_both,
        CAST(lhs.count - _rules.count AS DOUBLE) AS left_only,
        CAST(rhs.count - _rules.count AS DOUBLE) AS right_only,
        CAST(lhs.baskets - lhs.count - rhs.count + _rules.count AS DOUBLE) AS neither,
        CAST(lhs.baskets AS DOUBLE) AS n
    FROM $rules AS _rules
    JOIN $itemsets AS lhs ON lhs.itemset_id = antecedent_id
    JOIN $itemsets AS rhs ON rhs.itemset_id = consequent_id
),
-- Fisher's test sums the tables from this one outwards. Each term is the last times a ratio of cells, so the sum runs
-- towards whichever end makes the terms shrink, and stops when the rest is below double precision.
tails AS (
    SELECT
        *,
        with_both * neither >= left_only * right_only AS is_upper,
        CASE WHEN is_upper THEN left_only ELSE with_both END AS falling_a,
        CASE WHEN is_upper THEN right_only ELSE neither END AS falling_b,
        CASE WHEN is_upper THEN with_both ELSE left_only END + 1 AS rising_a,
        CASE WHEN is_upper THEN neither ELSE right_only END + 1 AS rising_b,
        exp(
            lgamma(antecedent_count + 1) + lgamma(n - antecedent_count + 1) + lgamma(consequent_count + 1)
            + lgamma(n - consequent_count + 1) - lgamma(n + 1)
            - lgamma(with_both + 1) - lgamma(left_only + 1) - lgamma(right_only + 1) - lgamma(neither + 1)
        ) AS first_term,
        -ln(greatest(falling_a * falling_b / (rising_a * rising_b), 1e-30)) AS decay,
        1 / greatest(falling_a, 1) + 1 / greatest(falling_b, 1) + 1 / rising_a + 1 / rising_b AS quickening,
        CASE
            WHEN first_term = 0 THEN 0
            ELSE least(falling_a, falling_b, 8 + 1.3 * (sqrt(decay * decay + 60 * quickening) - decay) / quickening)
        END AS terms
    FROM counted
),
sums AS (
    SELECT
        *,
        -- Horner's rule, from the last term back. The list starts with the 1 that the sum grows from.
        first_term * list_reduce(
            list_prepend(CAST(1 AS DOUBLE), CAST(range(CAST(terms AS BIGINT) - 1, -1, -1) AS DOUBLE[])),
            lambda total, j: 1 + total * (falling_a - j) * (falling_b - j) / ((rising_a + j) * (rising_b + j))
        ) AS tail
    FROM tails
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
    least(CASE WHEN is_upper THEN tail ELSE 1 - tail + first_term END, 1) AS p_value,
    is_redundant,
    revenue
FROM sums
