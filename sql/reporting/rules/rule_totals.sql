-- One row: the numbers of baskets, items, rules and redundant rules, and the lowest count of any rule.
SELECT
    (SELECT sum(baskets) FROM ($sizes)),
    (SELECT count(DISTINCT item) FROM $items),
    count(*),
    count(*) FILTER (is_redundant),
    min(count)
FROM $rules
