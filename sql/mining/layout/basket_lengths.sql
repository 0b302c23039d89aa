-- One row: how many lines and pairs the baskets hold, and how many baskets are giants.
SELECT sum(length) AS lines, sum(length * (length - 1) / 2) AS pairs, count(*) FILTER (length > $giant) AS giants
FROM (SELECT CAST(array_length(item_ids) AS BIGINT) AS length FROM $baskets) AS lengths
