-- One row per needed itemset of a level, with a total over its baskets.
SELECT itemset_id, $total
FROM $spent
GROUP BY itemset_id
