-- One row per group, with its next minimum count, after a trial that finished. A group settles at the count of its Nth
-- rule, or at its lowest. Any other steps down by a power law: a quarter of its itemsets reach the upper quartile of their
-- counts, which shows how fast they multiply as the count falls. A step never does more than halve the count.
WITH nth AS (
    SELECT group_key, rules.count AS nth_count
    FROM $strong_rules AS rules JOIN $items AS items ON items.item_id = moved_item
    QUALIFY row_number() OVER (PARTITION BY group_key ORDER BY rules.count DESC) = $top
),
growth AS (
    SELECT
        group_key,
        quantile_disc(itemsets.$tested_count, 0.75) AS quartile,
        ln(greatest($growth, $fewest_itemsets / count(*))) / ln(4) AS exponent
    FROM $itemsets AS itemsets JOIN $items USING (item_id)
    GROUP BY group_key
),
stepped AS (
    SELECT
        *,
        nth_count IS NOT NULL OR min_count = lowest AS is_settled,
        CAST(min_count * greatest(0.5, coalesce(pow(min_count / quartile, exponent), 0)) AS BIGINT) AS guess,
        CASE WHEN too_low < min_count AND NOT $may_retry THEN too_low END AS still_too_low
    FROM $groups LEFT JOIN nth USING (group_key) LEFT JOIN growth USING (group_key)
)
SELECT
    group_key,
    lowest,
    CASE
        WHEN is_settled THEN coalesce(nth_count, lowest)
        ELSE least(min_count - 1, greatest(lowest, guess, (min_count + still_too_low) // 2))
    END AS min_count,
    CASE WHEN NOT is_settled THEN stepped.min_count END AS too_high,
    still_too_low AS too_low
FROM stepped
