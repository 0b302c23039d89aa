-- One row per item: its money, and its rank by that.
SELECT
    CAST([] AS VARCHAR[]), item, [], [], round(money, CASE WHEN abs(money) < 100 THEN 2 ELSE 0 END),
    rank() OVER (ORDER BY money DESC), 1 AS place
FROM ($money)
