-- One row per itemset of a level and consequent in it: the confidence of that rule, if it is a confident one, and the best
-- of any rule with part of its antecedent. Doubles order these fractions exactly while the counts are below 2^26.
WITH confidences AS (
    SELECT itemset_id, consequent_id, count / antecedent_count AS confidence, CAST(NULL AS DOUBLE) AS best_simpler
    FROM $rules
    WHERE length = $k
    UNION ALL
    SELECT subsets.itemset_id, consequent_id, NULL, greatest(confidence, best_simpler)
    FROM $subsets AS subsets
    JOIN $smaller AS smaller ON smaller.itemset_id = subsets.subset_id
)
SELECT itemset_id, consequent_id, max(confidence) AS confidence, max(best_simpler) AS best_simpler
FROM confidences
GROUP BY itemset_id, consequent_id
