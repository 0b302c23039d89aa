-- One row per rule and group, with the test of its two confidences.
-- A rule is here because some sample had enough of it, which an uneven split makes likelier. So each p-value is divided by
-- the chance that the rule would be found if nothing differed, before Benjamini and Hochberg's procedure judges it.
WITH observed AS (
    SELECT
        *,
        CAST(count AS DOUBLE) AS with_both,
        CAST(antecedent_count - count AS DOUBLE) AS left_only,
        CAST(other_count AS DOUBLE) AS right_only,
        CAST(other_antecedent_count - other_count AS DOUBLE) AS neither
    FROM $both_sides
),
-- The same margins, with just the count at which the rule would have been found.
at_threshold AS (
    SELECT
        rule_id, comparison,
        with_both - moved AS with_both, left_only + moved AS left_only,
        right_only + moved AS right_only, neither - moved AS neither
    FROM (SELECT *, least(with_both - needed, neither) AS moved FROM observed)
    WHERE needed <= least(antecedent_count, count + other_count)
),
findable AS (
    SELECT rule_id, comparison, max(at_least) AS chance FROM ($tested_at_threshold) GROUP BY rule_id, comparison
),
tested AS (
    SELECT *, greatest(least(2 * at_least, 2 * at_most, 1), 0) AS p_value, p_value / greatest(chance, 1e-300) AS conditional_p
    FROM ($tested_as_observed) JOIN findable USING (rule_id, comparison)
    WHERE side = 0
),
cutoff AS (
    SELECT max(conditional_p) AS highest_p
    FROM (SELECT conditional_p FROM tested QUALIFY conditional_p <= $false_discovery_rate * cume_dist() OVER (ORDER BY conditional_p))
)
SELECT
    $groups
    antecedent,
    consequent,
    rule,
    count,
    antecedent_count,
    count / nullif(antecedent_count, 0) AS confidence,
    other_count,
    other_antecedent_count,
    other_count / nullif(other_antecedent_count, 0) AS other_confidence,
    p_value,
    coalesce(conditional_p <= highest_p, false) AS is_significant
FROM tested JOIN $rules USING (rule_id) JOIN $samples USING (sample_id), cutoff
ORDER BY p_value, sample_id, antecedent, consequent
