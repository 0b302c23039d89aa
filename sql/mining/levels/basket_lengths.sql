-- One row: how many pairs the baskets hold, and how many baskets are giants.
SELECT sum(length * (length - 1) / 2) AS pairs, count(*) FILTER (length > $giant) AS giants
FROM (SELECT CAST(array_length(item_ids) AS BIGINT) AS length FROM $baskets) AS lengths
