-- One row for each of a segment's few traits from --profile that are commoner than chance explains, surest first.
-- The bar allows for all the traits that were looked at.
WITH tested AS (
    SELECT
        *,
        (share - overall_share) / sqrt(overall_share * (1 - overall_share) * (1 - covered / every) * share / customers) AS z,
        sqrt(2 * ln(count(*) OVER () * 4)) AS bar
    FROM (
        SELECT
            *,
            sum(customers) OVER (PARTITION BY cluster, attribute) AS covered,
            sum(customers) OVER (PARTITION BY attribute) AS every
        FROM $profiles
        WHERE attribute IS DISTINCT FROM $mix
    )
)
SELECT name, attribute, value, tested.share, overall_share, "index"
FROM tested JOIN $segments USING (cluster)
WHERE z > bar AND isfinite(z) AND tested.customers >= 5
QUALIFY row_number() OVER (PARTITION BY cluster ORDER BY z DESC, attribute, value) <= 3
ORDER BY cluster, z DESC
