-- One row per line, with its part of the amount that all the lines of its source row have. Parts are in proportion to
-- the weights, or equal if those are all 0. The running total is what is rounded, so that the parts add up exactly.
WITH lines AS (
$lines
),
running AS (
    SELECT
        *,
        CASE
            WHEN $place = count(*) OVER whole_row THEN CAST($amount AS DECIMAL(38, 6))
            ELSE CAST(round($amount * coalesce(
                sum("(weight)") OVER so_far / nullif(sum("(weight)") OVER whole_row, 0),
                $place / count(*) OVER whole_row
            ), 2) AS DECIMAL(38, 6))
        END AS "(running total)"
    FROM lines
    WINDOW whole_row AS (PARTITION BY $row), so_far AS (PARTITION BY $row ORDER BY $place)
)
SELECT * REPLACE (
    CAST("(running total)" - lag("(running total)", 1, 0) OVER (PARTITION BY $row ORDER BY $place) AS DOUBLE) AS $column
)
FROM running
ORDER BY $row, $place
