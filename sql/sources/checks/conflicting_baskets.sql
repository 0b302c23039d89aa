-- One row, on the baskets whose lines have two values of what should be one, such as the customer: how many of them
-- also span days, and the first such basket, with its two values.
WITH baskets AS (
$baskets
),
conflicting AS (
    SELECT $key AS basket, $one AS one, $other AS other, first_day < last_day AS spans_days
    FROM baskets
    WHERE $one <> $other
)
SELECT count(*) FILTER (spans_days) AS spanning, min(basket) AS example, min_by(one, basket), min_by(other, basket)
FROM conflicting
