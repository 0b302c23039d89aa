-- One row per item that some customer has bought. `trial_rate` is how fast those who never had it are trying it, and it
-- sets `fallback_rank`. `repeat_factor` is how far one purchase foretells another: the item's share of repeat purchases,
-- times its trend. The trend is its short-term count, over what that would be at the whole shop's pace.
-- Joins as written: the histories must stream past the smaller tables.
WITH item_totals AS (
    SELECT
        item_id,
        count(*) AS buyers,
        CAST(sum(trial) AS DOUBLE) AS recent_trials,
        CAST(sum(long_term) AS DOUBLE) AS long_term_trials,
        sum(long_term_count) AS long_term_sum,
        sum(short_term_count) AS short_term_sum,
        CAST(long_term_sum AS DOUBLE) AS long_term_count,
        CAST(short_term_sum AS DOUBLE) AS short_term_count,
        sum(customer_weight) AS buyer_weight,
        sum(recent_customer_weight) AS recent_buyer_weight
    FROM $histories JOIN $decays ON days = days_since_first
    GROUP BY item_id
),
whole_shop AS (
    SELECT sum(short_term_sum) / sum(long_term_sum) AS shop_pace FROM item_totals
)
SELECT
    item_id,
    1 AS group_id,
    item,
    label,
    buyers,
    buyer_weight,
    recent_buyer_weight,
    recent_trials / (1 + $extra_non_buyers - buyers / $customer_count) AS trial_rate,
    (long_term_count - long_term_trials + $prior_repeats) / (long_term_count + $prior_purchases)
        * ((short_term_count + $trend_prior) / (long_term_count * shop_pace + $trend_prior)) ** $trend_exponent
        AS repeat_factor,
    row_number() OVER (ORDER BY trial_rate DESC, item_id) AS fallback_rank,
    row_number() OVER (ORDER BY buyers DESC, item_id) AS buyers_rank
FROM item_totals JOIN $names USING (item_id), whole_shop
