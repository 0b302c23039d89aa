-- One row per item of the baskets that changed, with how many more of them hold it than did.
SELECT item, count(DISTINCT basket_key) FILTER (is_now) - count(DISTINCT basket_key) FILTER (was) AS baskets
FROM (SELECT basket_key, was, is_now, unnest(spellings) AS spelling FROM $pieces WHERE $is_sold)
JOIN $spellings USING (spelling)
GROUP BY item
