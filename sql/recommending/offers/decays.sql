-- One row per age in days that a purchase may have, with how much it then counts for each purpose. Looking these up is
-- quicker than working them out for every line. Those that are summed are decimals, which add up the same in any order.
SELECT
    CAST(days AS INTEGER) AS days,
    CAST(0.5 ** (days / $long_half_life) AS DECIMAL(18, 9)) AS long_term,
    CAST(0.5 ** (days / $short_half_life) AS DECIMAL(18, 9)) AS short_term,
    CAST(0.5 ** (days / $trial_half_life) AS DECIMAL(18, 9)) AS trial,
    0.5 ** (days / $preference_half_life) AS exact_recency,
    CAST(exact_recency AS DECIMAL(18, 9)) AS recency
FROM (
    SELECT unnest(range(least(CAST($as_of AS DATE) - max(day), 0), CAST($as_of AS DATE) - min(day) + 1)) AS days
    FROM $purchases
)
