-- One row per basket and suggested item. No one rule is behind it.
SELECT $groups $basket, rank, item, NULL AS confidence, NULL AS lift, NULL AS rule_id, label, score, because
FROM $named JOIN $cases USING (case_id)
ORDER BY case_id, rank
