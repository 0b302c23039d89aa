-- One row per band of a column's numbers, in ascending order; none if it has few different values.
WITH counted AS (
    SELECT x, count(*) AS n FROM (SELECT $x AS x FROM $table) WHERE NOT isnan(x) GROUP BY x
),
placed AS (
    SELECT *, (sum(n) OVER (ORDER BY x) - n) * $parts // sum(n) OVER () AS band, sum(n) OVER () AS total, max(x) OVER () AS top
    FROM counted
    QUALIFY count(*) OVER () > $few
)
SELECT min(x), max(x)
FROM placed
-- A value so common that it leaves the next band empty has one to itself.
GROUP BY band, n * $parts >= 2 * total OR (x = top AND band < $parts - 1)
ORDER BY 1
