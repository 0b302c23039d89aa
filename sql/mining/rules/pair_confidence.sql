-- One row per confident rule of two items, with its confidence. No rule is simpler.
SELECT itemset_id, consequent_id, count / antecedent_count AS own, CAST(NULL AS DOUBLE) AS simpler
FROM $confident_rules
WHERE length = 2
