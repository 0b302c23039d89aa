-- One row per segment and trait. `weight` is money for a category of --mix, and 1 for a customer's value in --profile.
WITH weighed AS (
    SELECT cluster, attribute, value, sum(weight) AS weight, count(*) AS customers
    FROM ($traits) JOIN $labels ON id = customer
    GROUP BY cluster, attribute, value
),
segments AS (
    SELECT cluster, attribute, sum(weight) AS whole FROM weighed GROUP BY cluster, attribute
),
overall AS (
    SELECT attribute, value, CAST(sum(weight) / sum(sum(weight)) OVER (PARTITION BY attribute) AS DOUBLE) AS overall_share
    FROM weighed
    GROUP BY attribute, value
)
SELECT
    cluster,
    attribute,
    value,
    CAST(coalesce(weight, 0) / whole AS DOUBLE) AS share,
    overall_share,
    100 * share / overall_share AS "index",
    coalesce(customers, 0) AS customers
FROM segments JOIN overall USING (attribute) LEFT JOIN weighed USING (cluster, attribute, value)
ORDER BY cluster, attribute, overall_share DESC, value
