-- One row per basket, with only its group: what the items' supports imply, for a result whose baskets stayed on Spark.
SELECT $groups unnest(range(CAST(round(count) AS BIGINT))) AS basket
FROM (SELECT $groups max(count / support) AS count FROM $items GROUP BY ALL) AS sizes
