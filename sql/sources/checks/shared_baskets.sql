-- One row: the baskets that have lines of several customers, and how many of those are of several days too.
WITH baskets AS (
$baskets
),
shared AS (
    SELECT CAST($key AS VARCHAR) AS basket, one_customer, other_customer, first_day < last_day AS spans_days
    FROM baskets
    WHERE one_customer <> other_customer
)
SELECT
    count(*) AS baskets,
    count(*) FILTER (spans_days) AS spanning,
    min(basket) AS example,
    min_by(one_customer, basket) AS one_customer,
    min_by(other_customer, basket) AS other_customer
FROM shared
