-- One row per group, with a given threshold as the first to try.
SELECT groups.* REPLACE (first.min_count AS min_count)
FROM (
$groups
) AS groups JOIN $first AS first USING (group_key)
