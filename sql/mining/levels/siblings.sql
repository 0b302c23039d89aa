    -- The itemsets that share their prefix with another. Only they can join, so only they need bitmaps.
    SELECT itemset_id, prefix_id, item_id
    FROM $level
    WHERE prefix_id IN (SELECT prefix_id FROM $level GROUP BY prefix_id HAVING count(*) > 1)
