-- Whether the values in a row of `source` are those of a case that DuckDB let through.
EXISTS (
    SELECT 1
    FROM (SELECT cases.* FROM $cases AS cases JOIN $passing AS passing USING ($case)) AS passed
    WHERE $is_same
)
