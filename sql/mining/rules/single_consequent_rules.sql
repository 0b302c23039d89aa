-- One row per confident rule of one level with one item on the right.
SELECT
    itemset_id,
    $k AS length,
    subset_id AS antecedent_id,
    item_id AS consequent_id,
    item_id AS moved_item,
    count,
    subset_count AS antecedent_count
FROM $subsets
WHERE $is_confident
