-- One row per separator: how many of a text column's cells it splits, and how many where it is hardly part of a name.
WITH cells AS (
    SELECT cell, regexp_replace(cell, '&#?\w+;', '', 'g') AS plain, regexp_replace(cell, $not_separating, '', 'g') AS bare
    FROM (SELECT DISTINCT $cell AS cell FROM $table)
    WHERE cell IS NOT NULL
)
SELECT
    separator,
    count(*) FILTER (contains(plain, separator)) AS split,
    count(*) FILTER (contains(bare, separator)) AS surely_split,
    bool_and(regexp_full_match(cell, $bracketed)) AS is_bracketed,
    bool_and(regexp_full_match(cell, '[\d ]+')) AS is_numbers
FROM cells, (SELECT unnest([$separators]) AS separator)
GROUP BY separator
ORDER BY separator
