-- One row: how many more of the baskets that changed hold something that is no return, and how many more returns they have.
SELECT
    count(DISTINCT basket_key) FILTER (is_now AND NOT $is_return)
    - count(DISTINCT basket_key) FILTER (was AND NOT $is_return) AS baskets,
    coalesce(sum(len(spellings) * (CAST(is_now AS INTEGER) - CAST(was AS INTEGER))) FILTER ($is_return), 0) AS returns
FROM $pieces
