-- One row per customer and good that they bought in several weeks, and then not for several of their usual gaps.
-- Each week is a bit of one number, which is far quicker than counting distinct values.
WITH habits AS (
    SELECT
        customer_id,
        good_id,
        bit_count(bit_or(CAST(1 AS BIGINT) << weeks_ago)) AS weeks,
        max(weeks_ago) AS first_week,
        min(weeks_ago) AS last_week,
        sum(units) AS units
    FROM ($lines) AS lines
    JOIN $regulars AS regulars USING (customer)
    GROUP BY customer_id, good_id
)
SELECT *
FROM habits
WHERE weeks >= $least_weeks AND last_week * (weeks - 1) >= $least_gaps * (first_week - last_week)
