-- One row per rare item and hash bucket of its partners that could hold a frequent pair. No pair is in more baskets than
-- its bucket is. The buckets fit in an array, where millions of pairs would need a hash table larger than the cache.
WITH pairs AS (
    SELECT (first_item - $first) % $slots AS slot, unnest(partners) AS partner
    FROM $tails
    WHERE $is_counted
)
-- Each giant basket that was skipped might have added one more.
SELECT CAST(slot AS INTEGER) + $first AS item_id, partner % $buckets AS bucket, count(*) + $skipped AS $tested_count
FROM pairs
GROUP BY slot, partner % $buckets
HAVING count(*) + $skipped >= $min_count
