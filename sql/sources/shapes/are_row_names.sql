-- One row: whether every row has a value of its own, and those are not just 0, 1, 2 and so on.
SELECT count(DISTINCT id) = count(*) AND bool_or(id <> CAST(position - 1 AS VARCHAR))
FROM (SELECT row_number() OVER () AS position, $key AS id FROM $table)
