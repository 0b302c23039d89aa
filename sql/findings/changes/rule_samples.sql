-- One row per rule and sample of each comparison in which some sample found it, with that sample's thresholds.
WITH thresholds AS (
    SELECT sample_id, min(count) AS least_count, min(confidence) AS least_confidence FROM $mined_rules GROUP BY sample_id
),
compared AS (
    SELECT DISTINCT rule_id, whole_id, left_id, right_id, comparison
    FROM $mined_rules JOIN $rules USING (antecedent, consequent)
)
SELECT compared.*, sample_id, side, baskets, least_count, least_confidence
FROM compared JOIN $samples USING (comparison) LEFT JOIN thresholds USING (sample_id)
