-- One row per spelling, period and kind of line. `is_return` marks only the returns that --returns drop leaves out.
SELECT
    spelling,
    $is_after AS is_after,
    is_purchase,
    basket_key IS NOT NULL AS has_basket,
    $customer IS NOT NULL AS has_customer,
    count(*) AS lines,
    -- Decimals add up to the same in any order. A line with no usable quantity is one unit.
    sum(coalesce(TRY_CAST(abs($quantity) AS DECIMAL(18, 4)), 1)) AS quantity,
    CAST($amount AS DECIMAL(38, 8)) AS amount
FROM $lines
WHERE ($is_before OR $is_after) AND NOT is_return
GROUP BY ALL
