-- One row per rule that is a highlight, from the best. Groups take turns.
SELECT rule_id
FROM $highlights
WHERE rule_id IS NOT NULL AND rank <= $max_rank
ORDER BY rank, score DESC, rule_id
LIMIT $most
