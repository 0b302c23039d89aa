-- One row per itemset of a level and consequent in it: the confidence of that rule, if it is a rule, and the best of any
-- simpler rule. Doubles order these fractions exactly while the counts are below 2^26.
WITH confidences AS (
    SELECT itemset_id, consequent_id, count / antecedent_count AS own, CAST(NULL AS DOUBLE) AS simpler
    FROM $confident_rules
    WHERE length = $k
    UNION ALL
    SELECT subsets.itemset_id, consequent_id, NULL AS own, greatest(own, simpler) AS simpler
    FROM $subsets AS subsets
    JOIN $best AS best ON best.itemset_id = subsets.subset_id
)
SELECT itemset_id, consequent_id, max(own) AS own, max(simpler) AS simpler
FROM confidences
GROUP BY itemset_id, consequent_id
