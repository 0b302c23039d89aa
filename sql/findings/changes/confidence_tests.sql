-- One row per rule and sample of side 0 that has two confidences, with Fisher's test of those, on counts that are divided
-- by the design effect. `chance_found` is the chance that some sample would have found the rule if nothing differed.
WITH observed AS (
    SELECT
        rule_id, comparison, sample_id, side,
        count / design_effect AS with_both,
        (antecedent_count - count) / design_effect AS left_only,
        other_count / design_effect AS right_only,
        (other_antecedent_count - other_count) / design_effect AS neither,
        CASE WHEN needed <= least(antecedent_count, count + other_count) THEN needed / design_effect END AS findable_at
    FROM $both_sides
    WHERE antecedent_count > 0
),
observed_here AS (
    SELECT * FROM observed WHERE side = 0 AND right_only + neither > 0
),
-- The same margins, with just the count at which the rule would have been found.
at_threshold AS (
    SELECT
        rule_id, comparison,
        greatest(with_both - moved, 0) AS with_both, greatest(left_only + moved, 0) AS left_only,
        greatest(right_only + moved, 0) AS right_only, neither - moved AS neither
    FROM (SELECT *, least(with_both - findable_at, neither) AS moved FROM observed WHERE findable_at IS NOT NULL)
),
findable AS (
    SELECT rule_id, comparison, max(at_least) AS chance FROM ($tested_at_threshold) GROUP BY rule_id, comparison
)
SELECT
    rule_id, sample_id,
    greatest(least(2 * at_least, 2 * at_most, 1), 0) AS p_value,
    greatest(coalesce(chance, 1), 1e-300) AS chance_found
FROM ($tested_as_observed) LEFT JOIN findable USING (rule_id, comparison)
