-- One row per band of a column's numbers, with its lowest and highest, in ascending order. None if it has few values.
WITH counted AS (
    SELECT x, count(*) AS n FROM (SELECT $x AS x FROM $table) WHERE NOT isnan(x) GROUP BY x
),
ranked AS (
    SELECT *, (sum(n) OVER (ORDER BY x) - n) * $count // sum(n) OVER () AS band, sum(n) OVER () AS total, max(x) OVER () AS highest
    FROM counted
    QUALIFY count(*) OVER () > $few_values
)
SELECT min(x), max(x)
FROM ranked
-- A value so common that it leaves the next band empty has one to itself.
GROUP BY band, n * $count >= 2 * total OR (x = highest AND band < $count - 1)
ORDER BY 1
