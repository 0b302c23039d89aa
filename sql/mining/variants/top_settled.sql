-- One row per group that needs no lower threshold: the count of its Nth rule, or its floor if it was tried there.
WITH nth AS (
    SELECT group_key, rules.count
    FROM $strong_rules AS rules JOIN $items AS items ON items.item_id = moved_item
    QUALIFY row_number() OVER (PARTITION BY group_key ORDER BY rules.count DESC) = $top
)
SELECT group_key, coalesce(nth.count, floor) AS min_count
FROM $ranges
JOIN $tried AS tried USING (group_key)
LEFT JOIN nth USING (group_key)
WHERE nth.count IS NOT NULL OR tried.min_count = floor
