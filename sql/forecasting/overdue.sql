-- One row per habit that is overdue. A habit is a good that a customer bought in several weeks, and it is overdue after
-- several of its usual gaps. Each week is a bit of one number, which is far quicker than counting distinct values.
WITH bought AS (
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
),
habits AS (
    SELECT *, count(*) OVER (PARTITION BY customer_id) AS habit_count FROM bought WHERE weeks >= $least_weeks
)
SELECT * FROM habits WHERE last_week * (weeks - 1) >= $least_gaps * (first_week - last_week)
