-- One row per feature of the customers.
SELECT feature, min(value), median(value), avg(value), max(value)
FROM $customers UNPIVOT (value FOR feature IN (recency, frequency, monetary))
GROUP BY feature
ORDER BY list_position(['recency', 'frequency', 'monetary'], feature)
