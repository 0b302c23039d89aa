-- One row per frequent itemset. This is a stored view, so it keeps to SQL that DuckDB 1.0 knows.
SELECT $groups items, length, count, count / baskets AS support, is_closed, is_maximal
FROM $itemsets
