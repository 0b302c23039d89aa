-- One row per node with $k items: an itemset that was asked for, or else a prefix of a longer one, numbered below 0.
SELECT item_ids, CAST(coalesce(max(node), -row_number() OVER ()) AS INTEGER) AS node
FROM (
    SELECT item_ids, node FROM $itemsets WHERE len(item_ids) = $k
    UNION ALL
    SELECT item_ids[2:], NULL FROM $longer
)
GROUP BY item_ids
