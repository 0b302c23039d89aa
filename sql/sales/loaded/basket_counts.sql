-- One row: how many baskets hold something that is no return, and how many lines are returns.
-- Joins as written: the pieces must stream past the few baskets that have several.
SELECT
    count(CASE WHEN NOT $is_return AND split.basket_key IS NULL THEN pieces.basket_key END)
    + count(DISTINCT CASE WHEN NOT $is_return THEN split.basket_key END) AS baskets,
    sum(CASE WHEN $is_return THEN len(spellings) ELSE 0 END) AS returns
FROM $pieces AS pieces LEFT JOIN $split AS split ON split.basket_key = pieces.basket_key
