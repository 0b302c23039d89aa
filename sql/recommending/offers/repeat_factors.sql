-- One row per item that some customer has bought, with how far one purchase of it foretells another. Its trend is its
-- short-term count, over what that would be at the whole shop's pace. A few purchases are added to each figure, so that
-- a rare item's luck counts for less.
WITH totals AS (
    SELECT
        item_id,
        count(*) AS buyers,
        sum(purchases) AS purchases,
        sum(preference) AS long_term_count,
        sum(short_term_count) AS short_term_count
    FROM $histories
    GROUP BY item_id
),
figures AS (
    SELECT
        item_id,
        (purchases - buyers + 1) / (purchases + 4) AS repeat_share,
        CAST(short_term_count AS DOUBLE) + 2 AS recent_sales,
        coalesce(sum(short_term_count) OVER () / nullif(sum(long_term_count) OVER (), 0), 0) AS shop_pace,
        recent_sales / (long_term_count * shop_pace + 2) AS trend
    FROM totals
)
SELECT item_id, sqrt(repeat_share * trend) * recent_sales ** $popularity_exponent AS factor FROM figures
