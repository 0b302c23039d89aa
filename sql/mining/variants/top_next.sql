-- One row per group, after a whole trial. A group settles at the count of its Nth rule, or at its floor. Any other steps
-- down, as if its itemsets went on growing as they have since they were a quarter as many.
WITH nth AS (
    SELECT group_key, rules.count AS nth_count
    FROM $strong_rules AS rules JOIN $items AS items ON items.item_id = moved_item
    QUALIFY row_number() OVER (PARTITION BY group_key ORDER BY rules.count DESC) = $top
),
growth AS (
    SELECT
        group_key,
        quantile_disc(itemsets.$tested, 0.75) AS quartile,
        ln(greatest($growth, $fewest / count(*))) / ln(4) AS steps
    FROM $itemsets AS itemsets JOIN $items USING (item_id)
    GROUP BY group_key
),
stepped AS (
    SELECT
        *,
        nth_count IS NOT NULL OR min_count = floor AS is_settled,
        CAST(min_count * greatest(0.5, coalesce(pow(min_count / quartile, steps), 0)) AS BIGINT) AS guess,
        CASE WHEN below < min_count AND NOT $has_grown THEN below END AS still_below
    FROM $groups LEFT JOIN nth USING (group_key) LEFT JOIN growth USING (group_key)
)
SELECT
    group_key,
    floor,
    CASE
        WHEN is_settled THEN coalesce(nth_count, floor)
        ELSE least(min_count - 1, greatest(floor, guess, (min_count + still_below) // 2))
    END AS min_count,
    CASE WHEN NOT is_settled THEN stepped.min_count END AS above,
    still_below AS below
FROM stepped
