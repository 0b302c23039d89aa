-- One row: the first and last basket, and those that roughly these shares of the lines come before.
SELECT
    min(basket),
    max(basket),
    (SELECT quantile_disc(basket, [$shares]) FROM (SELECT basket FROM $lines USING SAMPLE 10000 ROWS))
FROM $lines
