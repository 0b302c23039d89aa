-- One row per itemset that was stored, or has just been counted.
SELECT item_ids, count, revenue FROM $stored
UNION ALL
SELECT item_ids, count, revenue FROM ($counted)
