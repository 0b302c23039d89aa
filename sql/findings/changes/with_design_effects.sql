-- One row per rule and sample, with the design effect on its confidence, and on the confidence the other way round.
SELECT
    counts.* EXCLUDE (whole_id, left_id, right_id),
    coalesce(lhs.design_effect, 1) AS design_effect,
    coalesce(rhs.design_effect, 1) AS reverse_design_effect
FROM $both_sides AS counts
LEFT JOIN $effects AS lhs ON lhs.whole_id = counts.whole_id AND lhs.part_id = left_id AND lhs.sample_id = counts.sample_id
LEFT JOIN $effects AS rhs ON rhs.whole_id = counts.whole_id AND rhs.part_id = right_id AND rhs.sample_id = counts.sample_id
