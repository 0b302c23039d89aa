-- One row for each of the items that are suggested most often.
SELECT item, count(*) AS baskets, avg(confidence) AS confidence
FROM $recommendations
GROUP BY item
ORDER BY baskets DESC, item
LIMIT 10
