-- One row, with figures on the baskets that have lines of several days. A basket that is all one customer's is meant
-- to span days, and is left out.
WITH baskets AS (
$baskets
),
spanning AS (
    SELECT $key AS basket, lines, first_day, last_day, date_diff('day', first_day, last_day) AS days
    FROM baskets
    WHERE first_day < last_day AND NOT coalesce(one_customer = other_customer AND lines_with_customer = lines, false)
),
-- Shorter keys come first, so that numbers are in their own order.
in_order AS (
    SELECT
        *,
        row_number() OVER (ORDER BY length(basket), basket) AS place,
        date_diff('day', lag(first_day) OVER (ORDER BY length(basket), basket), first_day) AS starts_later,
        date_diff('day', lag(last_day) OVER (ORDER BY length(basket), basket), last_day) AS ends_later
    FROM spanning
)
SELECT
    count(*) AS baskets,
    count(*) FILTER (days > 1) AS over_two_days,
    -- These start and end with the basket that is numbered before them, or just after it.
    count(*) FILTER (
        starts_later BETWEEN 0 AND days / $divisor
        AND ends_later BETWEEN 0 AND days / $divisor
        AND regexp_matches(basket, '[0-9]')
    ) AS in_sequence,
    coalesce(sum(lines), 0) AS lines,
    coalesce(sum(lines) FILTER (2 * days >= $days_of_sales), 0) AS lines_of_long_spans,
    min(basket) FILTER (place = 1) AS example,
    min(first_day) FILTER (place = 1) AS first_day,
    min(last_day) FILTER (place = 1) AS last_day
FROM in_order
