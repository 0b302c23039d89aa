-- One row per frequent itemset, as it is stored. `captions` is null when they are the items themselves.
WITH supersets AS (
    SELECT subset_id AS itemset_id, max(count) AS superset_count FROM subsets GROUP BY subset_id
)
SELECT
    $groups
    place AS itemset_id,
    list_select((SELECT list(item ORDER BY place) FROM item_order), places) AS items,
    CASE WHEN $has_labels THEN list_select((SELECT list(caption ORDER BY place) FROM item_order), places) END AS captions,
    length,
    itemsets.count,
    baskets,
    CASE WHEN $is_explored THEN coalesce(superset_count, 0) < itemsets.count END AS is_closed,
    CASE WHEN $is_explored THEN coalesce(superset_count, 0) < min_count END AS is_maximal
FROM ordered_itemsets
JOIN frequent_itemsets AS itemsets USING (itemset_id)
JOIN items USING (item_id)
LEFT JOIN supersets USING (itemset_id)
WHERE itemsets.count >= min_count
