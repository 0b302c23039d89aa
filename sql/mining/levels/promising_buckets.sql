-- Count each rarer item's partners by bucket. No pair is frequent unless its bucket is (Park, Chen and Yu).
-- The buckets fit in an array, where millions of distinct pairs would need a hash table larger than the cache.
WITH pairs AS (
    SELECT (first_item - $first) % $slots AS slot, unnest(partners) AS partner
    FROM $tails
    $where
),
buckets AS (
    SELECT CAST(slot AS INTEGER) + $first AS first_item, partner % $buckets AS bucket, count(*) + $giants AS most
    FROM pairs
    GROUP BY slot, partner % $buckets
    HAVING count(*) + $giants >= $min_count
)
SELECT first_item, bucket
FROM buckets
$in_group
