-- One row: how many baskets hold something that is no return, and how many lines are returns.
WITH marked AS NOT MATERIALIZED (
    SELECT basket_key, spellings, $is_return AS is_return FROM $pieces
)
SELECT
    (SELECT count(basket_key) FROM marked ANTI JOIN $split USING (basket_key) WHERE NOT is_return)
    + (SELECT count(DISTINCT basket_key) FROM marked SEMI JOIN $split USING (basket_key) WHERE NOT is_return) AS baskets,
    (SELECT coalesce(sum(len(spellings)), 0) FROM marked WHERE is_return) AS returns
