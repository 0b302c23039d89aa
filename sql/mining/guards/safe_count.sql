-- One row, unless it would leave nothing: a minimum count at which no prefix of a level has more than a few extensions.
SELECT max(count) FILTER (place = $few + 1) + 1 AS min_count
FROM (SELECT count, row_number() OVER (PARTITION BY prefix_id ORDER BY count DESC) AS place FROM $level) AS extensions
HAVING min_count <= max(count)
