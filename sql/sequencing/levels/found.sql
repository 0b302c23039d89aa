-- One row per joined sequence that is frequent in its own group.
SELECT
    prefix.sequence_id AS prefix_id, suffix.sequence_id AS suffix_id, $starts_step AS starts_step, prefix.group_id, joins.count
FROM (
$joins
) AS joins
JOIN $level AS prefix ON prefix.sequence_id = joins.sequence_id
JOIN $level AS suffix ON suffix.prefix_id = prefix.suffix_id AND suffix.sibling = joins.sibling
WHERE joins.count >= prefix.min_count
