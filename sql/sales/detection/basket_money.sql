-- One row, on the baskets that have several items: how many there are, how many have one value of the money on all their
-- lines, how many have it on just one line, and how many have the commonest such value.
WITH baskets AS (
    SELECT count($money) = 1 AS is_on_one_line, CASE WHEN min($money) = max($money) THEN min($money) END AS one_value
    FROM $rows
    GROUP BY $key
    HAVING count(*) > 1 AND count(DISTINCT $item) <> 1 AND count($money) > 0
)
SELECT
    count(*) AS baskets,
    count(one_value) AS with_one_value,
    count(*) FILTER (is_on_one_line) AS on_one_line,
    count(*) FILTER (one_value = (SELECT mode(one_value) FROM baskets)) AS with_the_commonest
FROM baskets
