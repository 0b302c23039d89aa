-- One row per itemset that is in more baskets than one of its subsets.
SELECT itemset_id, count, subset_id, subset_count
FROM $subsets
WHERE count > subset_count
