-- One row per itemset of a level that reaches the threshold at which its group settled.
SELECT level.*
FROM $level AS level JOIN $items USING (item_id)
WHERE level.$tested >= min_count
