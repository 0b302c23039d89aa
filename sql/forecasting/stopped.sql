-- One row per customer who has stopped buying anything, with those goods, from the one that they spent most on.
-- The good's own sales are the clock: a silence counts only as far as others went on buying it.
WITH clock AS (
    SELECT
        good_id,
        weeks_ago,
        lines,
        sum(lines) OVER (PARTITION BY good_id ORDER BY weeks_ago) AS lines_since
    FROM $weekly_sales
),
tested AS (
    SELECT
        overdue.*,
        -- The chance that every later purchase would fall before the silence, if they followed the good's sales.
        pow(1 - (at_last.lines_since - at_last.lines) / at_first.lines_since, weeks - 1) AS p_value
    FROM $overdue AS overdue
    JOIN clock AS at_first ON at_first.good_id = overdue.good_id AND at_first.weeks_ago = first_week
    JOIN clock AS at_last ON at_last.good_id = overdue.good_id AND at_last.weeks_ago = last_week
),
-- The more habits a customer has, the more lapse by chance. Benjamini and Hochberg's rule allows for that.
scaled AS (
    SELECT *, p_value * habit_count / count(*) OVER (PARTITION BY customer_id ORDER BY p_value) AS scaled_p FROM tested
),
adjusted AS (
    SELECT *, min(scaled_p) OVER (PARTITION BY customer_id ORDER BY p_value DESC) AS q_value FROM scaled
)
SELECT customer_id, list(good ORDER BY units DESC, weeks DESC, good) AS stopped
FROM adjusted
JOIN (SELECT DISTINCT good_id, good FROM $goods) USING (good_id)
WHERE q_value <= $false_discovery_rate
GROUP BY customer_id
