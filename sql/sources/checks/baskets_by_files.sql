-- One row per first and last file that a basket is in: how many baskets have those two, and one of them.
WITH baskets AS (
    SELECT $basket AS basket, min($file) AS one, max($file) AS other
    FROM ($rows) AS source
    WHERE $test
    GROUP BY $key
)
SELECT one, other, count(*) AS baskets, min(basket) AS example
FROM baskets
GROUP BY one, other
ORDER BY one, other
