-- One row per group: the count from which its itemsets were all stored, and from which they are wanted tonight.
-- A group that is new had no itemsets, so all of them were stored.
SELECT group_key, coalesce(floor, 1) AS floor, greatest(wanted.min_count, $start) AS min_count
FROM $wanted AS wanted LEFT JOIN $stored AS stored USING (group_key)
