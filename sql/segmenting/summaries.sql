-- One row per segment: its customers, their money, and the median of each measure. A rank is the share of all
-- customers who are below that median, with ties counted as half.
WITH medians AS (
    SELECT
        cluster,
        count(*) AS customers,
        CAST(sum(CAST(monetary AS DECIMAL(28, 8))) AS DOUBLE) AS revenue,
        quantile_disc(recency, 0.5) AS recency,
        quantile_disc(frequency, 0.5) AS frequency,
        quantile_disc(monetary, 0.5) AS monetary,
        count(*) FILTER (frequency = 1) / count(*) AS one_time_share
    FROM $customers JOIN $members ON id = customer
    GROUP BY cluster
)
SELECT
    medians.*,
    avg((sign(medians.recency - every.recency) + 1) / 2) AS recency_rank,
    avg((sign(medians.frequency - every.frequency) + 1) / 2) AS frequency_rank,
    avg((sign(medians.monetary - every.monetary) + 1) / 2) AS monetary_rank,
    avg(every.monetary) AS overall_mean
FROM medians, $customers AS every
GROUP BY ALL
ORDER BY cluster
