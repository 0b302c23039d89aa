-- One row per itemset of a level that is a rule's, or is a prefix on the way to one.
SELECT itemset_id, prefix_id, item_id
FROM $level
WHERE itemset_id IN (SELECT itemset_id FROM $strong_rules) OR itemset_id IN (SELECT prefix_id FROM $larger)
