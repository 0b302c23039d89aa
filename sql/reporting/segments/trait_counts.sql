-- One row per segment and trait from --profile, with the four counts that Fisher's test needs.
SELECT
    *,
    CAST(customers AS DOUBLE) AS with_both,
    CAST(sum(customers) OVER (PARTITION BY attribute, cluster) AS DOUBLE) - with_both AS left_only,
    CAST(sum(customers) OVER (PARTITION BY attribute, value) AS DOUBLE) - with_both AS right_only,
    CAST(sum(customers) OVER (PARTITION BY attribute) AS DOUBLE) - with_both - left_only - right_only AS neither
FROM $profiles
WHERE attribute IS DISTINCT FROM $mix
