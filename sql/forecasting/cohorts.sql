-- One row per month of first purchase, and month from then to the last, even if none of the cohort came in it.
WITH active AS (
    SELECT CAST(date_trunc('month', first_day) AS DATE) AS cohort, month, sum(active) AS active, sum(units) AS units
    FROM ($months)
    GROUP BY ALL
),
grid AS (
    SELECT cohort, active AS customers, unnest(range(date_diff('month', cohort, $as_of) + 1)) AS age
    FROM active
    WHERE month = cohort
)
SELECT
    grid.cohort,
    age,
    customers,
    coalesce(active, 0) AS active,
    $amount AS amount,
    last_day(grid.cohort + to_months(age)) <= $as_of AS is_complete,
    grid.cohort = min(grid.cohort) OVER () AS is_first
FROM grid
LEFT JOIN active ON active.cohort = grid.cohort AND active.month = grid.cohort + to_months(age)
ORDER BY grid.cohort, age
