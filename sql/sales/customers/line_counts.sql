-- One row: how many lines there are, and how many cannot be used and why.
SELECT
    sum(lines) AS lines,
    coalesce(sum(lines) FILTER (is_return), 0) AS returned,
    coalesce(sum(lines) FILTER (NOT is_return AND customer IS NULL), 0) AS anonymous,
    coalesce(sum(lines) FILTER (NOT is_return AND customer IS NOT NULL AND basket_key IS NULL), 0) AS keyless,
    coalesce(sum(lines) FILTER (customer IS NOT NULL AND basket_key IS NOT NULL AND day IS NULL), 0) AS undated
FROM $basket_days
