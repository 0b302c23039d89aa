-- One row: the most digits that a column of numbers, as text, has before the point and after it.
SELECT
    coalesce(max(length(split_part(ltrim($cell, '-'), '.', 1))), 1) AS whole,
    coalesce(max(length(split_part($cell, '.', 2))), 0) AS scale,
    coalesce(bool_and($cell NOT IN ('NaN', 'Infinity', '-Infinity')), true) AS is_finite
FROM $table
