-- Who is in each segment? One row per cluster of the customers table.
SELECT
    cluster AS segment,
    count(*) AS customers,
    median(recency) AS median_recency,
    median(frequency) AS median_frequency,
    median(monetary) AS median_monetary,
    sum(monetary) / sum(sum(monetary)) OVER () AS share_of_revenue
FROM customers JOIN labels ON labels.id = customers.customer
GROUP BY cluster
ORDER BY share_of_revenue DESC
