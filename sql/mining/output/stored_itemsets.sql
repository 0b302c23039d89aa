-- One row per frequent itemset, as it is stored. `caption` is how it reads in a rule. An itemset with no
-- superset is a side of no rule, so it is spared one.
-- Joins as written: otherwise the list of all items may be copied into every row.
WITH supersets AS (
    SELECT subset_id AS itemset_id, max(count) AS superset_count FROM $subsets GROUP BY subset_id
)
SELECT
    $groups
    place AS itemset_id,
    list_select((SELECT list(item ORDER BY place) FROM $item_order), places) AS items,
    CASE
        WHEN superset_count IS NOT NULL
        THEN array_to_string(list_select((SELECT list(caption ORDER BY place) FROM $item_order), places), ', ')
    END AS caption,
    length,
    itemsets.count,
    baskets,
    CASE WHEN $is_explored THEN coalesce(superset_count, 0) < itemsets.count END AS is_closed,
    -- With --top, the search may have stopped above the least count that is frequent.
    CASE
        WHEN $is_explored AND coalesce(superset_count, 0) >= $frequent_count THEN false
        WHEN $is_explored AND min_count <= $frequent_count THEN true
    END AS is_maximal
FROM $ordered_itemsets
JOIN $frequent_itemsets AS itemsets USING (itemset_id)
JOIN $items USING (item_id)
JOIN $min_counts USING (group_key)
LEFT JOIN supersets USING (itemset_id)
WHERE itemsets.count >= min_count
