-- One row per pair that is bought together less often than chance, from the surest by the G statistic.
WITH apart (group_key, adjusted_lift, count, expected, item_a, item_b) AS (
    SELECT $group, adjusted_lift, count, expected, item_a, item_b FROM $table WHERE relation = 'apart'
),
captions AS (
    $captions
)
SELECT
    group_key, [item_a, item_b] AS items, a.caption || ' | ' || b.caption AS pair, count, expected, adjusted_lift,
    a.baskets AS baskets_a, b.baskets AS baskets_b
FROM apart JOIN captions AS a ON a.item = item_a JOIN captions AS b ON b.item = item_b
ORDER BY round(count * ln(greatest(count, 1) / expected) - count + expected, 6) DESC, item_a, item_b, group_key
LIMIT $most
