-- One row per basket. This is a stored view, as whole-number keys are far quicker to store than their text.
SELECT $groups $basket, item_ids
FROM $transactions
