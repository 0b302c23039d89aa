-- One row per piece, with its customer or its store changed from a value to a code, or back.
-- Joins as written: the pieces must stream past the smaller table.
SELECT pieces.* REPLACE (dictionary.$wanted AS $column)
FROM ($pieces) AS pieces LEFT JOIN $dictionary AS dictionary ON dictionary.$given = pieces.$column
