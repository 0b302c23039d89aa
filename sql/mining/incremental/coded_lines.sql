-- One row per new line, with its spelling's number. A line without an item has 0, which keeps its basket.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the smaller tables.
SELECT slice, basket_key, $paid coalesce(code, 0) AS spelling
FROM $lines AS lines LEFT JOIN $codes AS codes ON codes.spelling = lines.spelling$alike
