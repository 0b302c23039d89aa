-- One row per rule that some simpler rule is as confident as.
SELECT itemset_id, consequent_id
FROM $best
WHERE simpler >= own
