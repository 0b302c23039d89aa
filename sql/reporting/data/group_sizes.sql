-- One row per group, with its baskets: counted, or else what the items' supports imply, if they stayed on Spark.
SELECT $group AS group_key, $baskets AS baskets
FROM $table
GROUP BY ALL
