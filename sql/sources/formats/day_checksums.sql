-- One row per day of a table, with a checksum of its rows. This runs on PostgreSQL.
SELECT $day AS day, count(*) || ' ' || sum(hashtextextended(ROW($columns)::text, 0)) AS checksum
FROM $rows AS source
WHERE $tests
GROUP BY 1
