-- One row per item, with the threshold that its group has settled on, or else the next one to try.
SELECT items.* REPLACE (coalesce(settled.min_count, greatest(floor, CAST(ceil(ceiling * $share) AS BIGINT))) AS min_count)
FROM items
JOIN floors USING (group_key)
LEFT JOIN settled USING (group_key)
