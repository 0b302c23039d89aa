-- One row: the size of an analysis of baskets.
SELECT
    (SELECT count(*) FROM $transactions),
    (SELECT count(DISTINCT item) FROM $items),
    count(*),
    count(*) FILTER (is_redundant),
    min(count)
FROM $rules
