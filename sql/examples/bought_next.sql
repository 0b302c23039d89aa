-- What to show someone who has just bought an item for the first time, and after how many days. Needs `sequences`.
SELECT
    coalesce(label, item) AS after_first_buying,
    coalesce(next_label, next_item) AS suggest,
    median_days,
    round(100 * customers / new_buyers, 1) AS percent_who_go_on,
    ordering
FROM next_purchases
QUALIFY row_number() OVER (PARTITION BY item ORDER BY customers - expected DESC, next_item) = 1
ORDER BY customers - expected DESC, item
