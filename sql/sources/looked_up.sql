-- One row per row of the source, with the columns of its row in a lookup table.
SELECT * EXCLUDE ("(sales key)", "(lookup key)")
FROM (SELECT *, $key AS "(sales key)" FROM ($rows) AS source) AS sales LEFT JOIN $lookup ON "(sales key)" = "(lookup key)"
