-- One row per customer who has bought something.
SELECT customer, CAST($as_of AS DATE) - last_day AS recency, frequency, CAST(monetary AS DOUBLE) AS monetary
FROM $spending
WHERE frequency > 0
