-- One row per spelling of some pieces, with the money that they add to its item or take from it, and its days of sale.
WITH lines AS (
    SELECT unnest(spellings) AS spelling, $amount AS amount, $sign AS sign, if($is_there AND $is_sold, $day, NULL) AS day
    FROM $pieces
),
summed AS (
    SELECT spelling, sum(CAST(amount * sign AS DECIMAL(28, 8))) AS amount, min(day) AS first_day, max(day) AS last_day
    FROM lines
    GROUP BY spelling
)
SELECT item, amount, first_day, last_day
FROM summed JOIN $spellings USING (spelling)
