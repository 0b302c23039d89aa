-- One row per rule and sample, with its counts there and on the other side: the same group of the other analysis, or else
-- all the other samples. `needed` is the count at which this sample would have found it.
WITH thresholds AS (
    SELECT sample_id, min(count) AS least_count, min(confidence) AS least_confidence FROM $mined_rules GROUP BY sample_id
),
-- The samples that are set against each other share a number.
paired AS (
    SELECT sample_id, side, dense_rank() OVER (ORDER BY CASE WHEN $has_two_sides THEN group_text END) AS comparison FROM $samples
),
compared AS (
    SELECT DISTINCT rule_id, comparison FROM $mined_rules JOIN paired USING (sample_id) JOIN $rules USING (antecedent, consequent)
),
counted AS (
    SELECT
        rule_id, comparison, side, paired.sample_id,
        coalesce(whole.baskets, 0) AS count,
        coalesce(lhs.baskets, 0) AS antecedent_count
    FROM compared
    JOIN paired USING (comparison)
    JOIN $rules AS rules USING (rule_id)
    LEFT JOIN $counts AS whole ON whole.item_ids = rules.item_ids AND whole.sample_id = paired.sample_id
    LEFT JOIN $counts AS lhs ON lhs.item_ids = rules.left_ids AND lhs.sample_id = paired.sample_id
)
SELECT
    counted.*,
    CAST(sum(count) OVER both_sides - count AS BIGINT) AS other_count,
    CAST(sum(antecedent_count) OVER both_sides - antecedent_count AS BIGINT) AS other_antecedent_count,
    greatest(least_count, ceil(least_confidence * antecedent_count - 1e-9)) AS needed
FROM counted LEFT JOIN thresholds USING (sample_id)
WINDOW both_sides AS (PARTITION BY rule_id, comparison)
