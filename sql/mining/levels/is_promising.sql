CAST(first_item AS BIGINT) * $buckets + partner % $buckets
        IN (SELECT CAST(first_item AS BIGINT) * $buckets + bucket FROM $promising)
