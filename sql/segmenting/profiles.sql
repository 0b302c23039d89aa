-- One row per segment and value of an attribute, with its share in that segment and in all of them.
-- `weight` is money for a category of --mix, and 1 for a customer's value in --profile.
WITH by_segment_and_value AS (
    SELECT cluster, attribute, value, sum(weight) AS weight, count(*) AS customers
    FROM $traits JOIN $members ON id = customer
    GROUP BY cluster, attribute, value
),
by_segment AS (
    SELECT cluster, attribute, sum(weight) AS total_weight FROM by_segment_and_value GROUP BY cluster, attribute
),
overall AS (
    SELECT attribute, value, CAST(sum(weight) / sum(sum(weight)) OVER (PARTITION BY attribute) AS DOUBLE) AS overall_share
    FROM by_segment_and_value
    GROUP BY attribute, value
)
SELECT
    cluster,
    attribute,
    value,
    CAST(coalesce(weight, 0) / total_weight AS DOUBLE) AS share,
    overall_share,
    100 * share / overall_share AS "index",
    coalesce(customers, 0) AS customers
FROM by_segment
JOIN overall USING (attribute)
LEFT JOIN by_segment_and_value USING (cluster, attribute, value)
ORDER BY cluster, attribute, overall_share DESC, value
