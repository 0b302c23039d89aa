-- One row per category, from the largest, with its share of all that these customers have spent.
SELECT category, CAST(sum(amount) / sum(sum(amount)) OVER () AS DOUBLE) AS share
FROM $spent SEMI JOIN $customers USING (customer)
GROUP BY category
ORDER BY sum(amount) DESC, category
