-- One row per itemset that the recent baskets gave, and that is not stored.
SELECT item_ids FROM $risen ANTI JOIN $stored USING (item_ids)
