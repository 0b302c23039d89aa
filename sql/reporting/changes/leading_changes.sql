-- One row per change, from the surest. A link is the same in both directions, and is given in the more confident.
SELECT
    $group AS group_key, antecedent || consequent AS items, antecedent, consequent, rule, count, antecedent_count,
    confidence, other_count, other_antecedent_count, other_confidence, adjusted_lift, other_adjusted_lift
FROM $changes
ORDER BY
    -- The two directions' p-values differ by rounding alone.
    CASE WHEN cause = 'link' THEN round(ln(greatest(link_p_value, 1e-300)), 6) ELSE p_value END,
    abs(confidence - other_confidence) DESC, confidence DESC, rule, 1
LIMIT $most
