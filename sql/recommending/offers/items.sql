-- One row per item that some customer has bought. `trial_rate` is how fast those who never had it are trying it, and it
-- sets `fallback_rank`. `repeat_factor` is how far one purchase foretells another: the item's share of repeat purchases,
-- times its trend. The trend is its short-term count, over what that would be at the whole shop's pace.
WITH item_totals AS (
    SELECT
        item_id,
        count(*) AS buyers,
        CAST(sum(CAST(0.5 ** (days_since_first / $trial_half_life) AS DECIMAL(18, 9))) AS DOUBLE) AS recent_trials,
        CAST(sum(CAST(0.5 ** (days_since_first / $long_half_life) AS DECIMAL(18, 9))) AS DOUBLE) AS long_term_trials,
        CAST(sum(long_term_count) AS DOUBLE) AS long_term_count,
        CAST(sum(short_term_count) AS DOUBLE) AS short_term_count
    FROM $customer_items
    GROUP BY item_id
),
whole_shop AS (
    SELECT sum(short_term_count) / sum(long_term_count) AS shop_pace FROM $customer_items
)
SELECT
    item_id,
    1 AS group_id,
    item,
    label,
    recent_trials / (1 + $extra_non_buyers - buyers / $customer_count) AS trial_rate,
    (long_term_count - long_term_trials + $prior_repeats) / (long_term_count + $prior_purchases)
        * ((short_term_count + $trend_prior) / (long_term_count * shop_pace + $trend_prior)) ** $trend_exponent
        AS repeat_factor,
    row_number() OVER (ORDER BY trial_rate DESC, item_id) AS fallback_rank,
    row_number() OVER (ORDER BY buyers DESC, item_id) AS buyers_rank
FROM item_totals JOIN $names USING (item_id), whole_shop
