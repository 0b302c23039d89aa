-- One row: how many more of the touched baskets hold something that is no return, and how many more returns they have.
SELECT
    count(DISTINCT basket_key) FILTER (is_stored AND NOT $is_return)
    - count(DISTINCT basket_key) FILTER (was_stored AND NOT $is_return) AS baskets,
    coalesce(sum(len(spellings) * change) FILTER ($is_return), 0) AS returns
FROM $touched
