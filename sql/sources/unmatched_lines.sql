-- One row: the source's lines, those that a lookup table has no row for, and the key of one of those.
WITH keys AS (
    SELECT $key AS key, count(*) AS lines FROM ($rows) GROUP BY 1
)
SELECT
    sum(keys.lines),
    coalesce(sum(keys.lines) FILTER ("(lookup key)" IS NULL), 0),
    CAST(min(keys.key) FILTER ("(lookup key)" IS NULL) AS VARCHAR)
FROM keys LEFT JOIN $lookup ON keys.key = "(lookup key)"
