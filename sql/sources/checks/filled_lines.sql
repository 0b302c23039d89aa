-- One row: how many baskets have several lines, and how many of those have a value on one of them, and on more.
SELECT count(*) AS several, count(*) FILTER (filled = 1) AS once, count(*) FILTER (filled > 1) AS more
FROM (SELECT count($value) AS filled FROM ($rows) AS source GROUP BY $key HAVING count(*) > 1) AS baskets
