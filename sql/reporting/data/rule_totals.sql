-- One row: the size of an analysis of baskets.
SELECT
    (SELECT sum(baskets) FROM ($sizes)),
    (SELECT count(DISTINCT item) FROM $items),
    count(*),
    count(*) FILTER (is_redundant),
    min(count)
FROM $rules
