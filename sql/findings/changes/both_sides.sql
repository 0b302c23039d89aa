-- One row per rule and sample, with its counts there and on the other side: the same group of the other analysis, or else
-- all the other samples. `needed` is the count at which this sample would have found it.
WITH counted AS (
    SELECT
        rules.*,
        coalesce(whole.count, 0) AS count,
        coalesce(lhs.count, 0) AS antecedent_count,
        coalesce(rhs.count, 0) AS consequent_count,
        -- Decimals add up to the same in any order.
        CAST(CASE WHEN expected > 0 THEN greatest(expected, 1e-8) ELSE 0 END AS DECIMAL(18, 8)) AS expected
    FROM $rules AS rules
    JOIN $expected USING (rule_id, sample_id)
    LEFT JOIN $counts AS whole ON whole.itemset_id = whole_id AND whole.sample_id = rules.sample_id
    LEFT JOIN $counts AS lhs ON lhs.itemset_id = left_id AND lhs.sample_id = rules.sample_id
    LEFT JOIN $counts AS rhs ON rhs.itemset_id = right_id AND rhs.sample_id = rules.sample_id
),
totals AS (
    SELECT
        rule_id, comparison, sum(baskets) AS baskets, sum(count) AS count, sum(antecedent_count) AS antecedent_count,
        sum(consequent_count) AS consequent_count, sum(expected) AS expected
    FROM counted
    GROUP BY ALL
)
SELECT
    rule_id, comparison, sample_id, side, whole_id, left_id, right_id,
    counted.baskets,
    counted.count,
    counted.antecedent_count,
    counted.consequent_count,
    CAST(counted.expected AS DOUBLE) AS expected,
    CAST(totals.baskets - counted.baskets AS BIGINT) AS other_baskets,
    CAST(totals.count - counted.count AS BIGINT) AS other_count,
    CAST(totals.antecedent_count - counted.antecedent_count AS BIGINT) AS other_antecedent_count,
    CAST(totals.consequent_count - counted.consequent_count AS BIGINT) AS other_consequent_count,
    CAST(totals.expected - counted.expected AS DOUBLE) AS other_expected,
    greatest(least_count, ceil(least_confidence * counted.antecedent_count - 1e-9)) AS needed
FROM counted JOIN totals USING (rule_id, comparison)
