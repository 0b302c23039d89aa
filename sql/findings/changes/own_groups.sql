-- One row per group of an analysis, as its own columns have it and as text.
SELECT DISTINCT $columns $group_text AS group_text FROM $transactions
