-- One row: how many baskets have several lines, and how many of those have the same amount on each. A basket of one
-- item says nothing, as its lines are alike anyway.
WITH baskets AS (
$baskets
),
several AS (
    SELECT $key AS basket, CASE WHEN least_amount = greatest_amount THEN least_amount END AS amount
    FROM baskets
    WHERE lines_with_amount > 1 AND coalesce(one_item <> other_item, true)
),
by_amount AS (
    SELECT amount, count(*) AS baskets, min(basket) AS example FROM several GROUP BY amount
)
SELECT
    (SELECT count(*) FROM several) AS several,
    coalesce(sum(baskets), 0) AS repeating,
    max(baskets) AS with_the_commonest,
    min(example) AS example,
    min_by(amount, example) AS amount
FROM by_amount
WHERE amount IS NOT NULL
