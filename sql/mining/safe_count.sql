-- One row: a minimum count at which no item would have more than a few frequent partners.
SELECT max(count) + 1 AS min_count
FROM (SELECT count, row_number() OVER (PARTITION BY prefix_id ORDER BY count DESC) AS place FROM level_2) AS partners
WHERE place = $few + 1
