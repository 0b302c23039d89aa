-- One row per basket of an analysis.
SELECT $group_text AS group_text, item_ids FROM $transactions
