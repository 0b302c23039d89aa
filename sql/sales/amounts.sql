-- One row: how many amounts are missing, the largest, their sum with no signs, and the most that any is off whole cents.
SELECT
    count(*) - count(size) AS missing,
    coalesce(max(size), 0) AS largest,
    coalesce(sum(size), 0) AS total,
    coalesce(max(abs(size * 100 - floor(least(size, 1e15) * 100 + 0.5))), 0) AS off_cents
FROM (SELECT abs(CAST(amount AS DOUBLE)) AS size FROM ($lines) AS lines) AS sizes
