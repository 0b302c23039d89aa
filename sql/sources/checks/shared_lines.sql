-- One row per pair of files that overlap: of the baskets that they share, over half of the lines are in both.
WITH keyed AS NOT MATERIALIZED (
$lines
),
spanning AS (
    SELECT key_hash, min(file) AS one, max(file) AS other FROM keyed GROUP BY key_hash HAVING min(file) < max(file)
),
-- Each of two files holds at least one line of every basket that they share. So only those with more shared lines
-- than half of those baskets can pass the last test, and the lines of no others are compared.
suspects AS (
    SELECT one, other
    FROM spanning LEFT JOIN $repeats USING (key_hash, one, other)
    GROUP BY one, other
    HAVING sum(lines) > count(*) / 2
),
suspect_baskets AS (
    SELECT key_hash, one, other FROM spanning JOIN suspects USING (one, other)
),
distinct_lines AS (
    SELECT basket, one, other, min(file) = one AS is_in_one, max(file) = other AS is_in_other
    FROM keyed JOIN suspect_baskets USING (key_hash)
    GROUP BY basket, one, other, line_hash
),
baskets AS (
    SELECT
        basket,
        one,
        other,
        count(*) FILTER (is_in_one AND is_in_other) AS in_both,
        least(count(*) FILTER (is_in_one), count(*) FILTER (is_in_other)) AS in_the_smaller,
        count(*) AS lines
    FROM distinct_lines
    GROUP BY basket, one, other
)
SELECT one, other, sum(in_both) AS in_both, sum(in_both) / sum(in_the_smaller) AS share, min(basket) FILTER (in_both > 0)
FROM baskets
GROUP BY one, other
-- An item that was scanned twice can fall on both sides of a cut, so one line counts only if it is the whole basket.
HAVING sum(in_both) > sum(in_the_smaller) / 2 AND (sum(in_both) > 1 OR sum(lines) = 1)
ORDER BY one, other
