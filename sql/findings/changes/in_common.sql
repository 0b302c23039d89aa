-- One row: how many keys both sides have, and an example from each side.
SELECT count(*) FILTER (sides = 2), min(shown) FILTER (side = 0), min(shown) FILTER (side = 1)
FROM (SELECT side, shown, count(DISTINCT side) OVER (PARTITION BY key) AS sides FROM ($rows))
