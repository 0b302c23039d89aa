-- One row with the lowest minimum count at which no prefix of a level has more than $few extensions.
-- There is no row if that count would leave no itemset.
WITH extensions AS (
    SELECT count, row_number() OVER (PARTITION BY prefix_id ORDER BY count DESC) AS place FROM $level
)
SELECT max(count) FILTER (place = $few + 1) + 1 AS min_count
FROM extensions
HAVING min_count <= max(count)
