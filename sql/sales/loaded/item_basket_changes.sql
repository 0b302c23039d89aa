-- One row per item of the touched baskets, with how many more of them hold it than did.
SELECT item, count(DISTINCT basket_key) FILTER (is_stored) - count(DISTINCT basket_key) FILTER (was_stored) AS baskets
FROM (SELECT basket_key, was_stored, is_stored, unnest(spellings) AS spelling FROM $touched WHERE $is_sold)
JOIN $spellings USING (spelling)
GROUP BY item
