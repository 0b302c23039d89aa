-- One row per cut and customer who had bought by then: their history up to that day, and what they did in the horizon
-- after it. A day after the cut has a negative days_ago, and no weight. Every sum is of whole numbers, so that it is the
-- same in any order and on any engine. With so many groups, CASE is quicker than FILTER.
SELECT
    cut,
    customer_id,
    max(days_ago) AS age,
    min(CASE WHEN is_visit AND days_ago >= 0 THEN days_ago END) AS days_silent,
    count(CASE WHEN is_visit AND days_ago >= 0 THEN 1 END) AS visits,
    sum(CASE WHEN is_visit AND day > first_day THEN week_weight ELSE 0 END) AS week_repeats,
    sum(CASE WHEN is_visit AND day > first_day THEN month_weight ELSE 0 END) AS month_repeats,
    count(CASE WHEN is_visit AND days_ago >= 0 AND days_ago < $usual_days AND day > first_day THEN 1 END) AS repeat_visits,
    count(CASE WHEN is_visit AND days_ago >= 0 AND days_ago < $horizon THEN 1 END) AS last_visits,
    count(CASE WHEN is_visit AND days_ago < 0 THEN 1 END) AS next_visits,
    sum(CASE WHEN days_ago >= 0 THEN units ELSE 0 END) AS amount,
    sum(CAST(floor(CAST(units AS DOUBLE) * month_weight / $full_weight) AS BIGINT)) AS month_amount,
    sum(CASE WHEN days_ago >= 0 AND days_ago < $usual_days AND day > first_day THEN units ELSE 0 END) AS repeat_amount,
    sum(CASE WHEN days_ago >= 0 AND days_ago < $horizon THEN units ELSE 0 END) AS last_amount,
    sum(CASE WHEN days_ago < 0 THEN units ELSE 0 END) AS next_amount
FROM $days AS days
JOIN $calendar AS calendar USING (day)
WHERE first_day <= cut
GROUP BY cut, customer_id
