-- One row per spelling of some pieces, with the money that they add to its item or take from it, and its days of sale.
-- The pieces have `change` and `is_stored`, as touched pieces do.
WITH lines AS (
    SELECT unnest(spellings) AS spelling, $amount AS amount, change, if(is_stored AND $is_sold, $day, NULL) AS day
    FROM $pieces
),
summed AS (
    SELECT spelling, sum(CAST(amount * change AS DECIMAL(28, 8))) AS amount, min(day) AS first_day, max(day) AS last_day
    FROM lines
    GROUP BY spelling
)
SELECT item, amount, first_day, last_day
FROM summed JOIN $spellings USING (spelling)
