-- One row per basket, with the least and the greatest of each value on its lines.
SELECT
    basket_key,
    count(*) AS lines,
    min(day) AS first_day,
    max(day) AS last_day,
    min(customer) AS one_customer,
    max(customer) AS other_customer,
    count(customer) AS lines_with_customer,
    min(store) AS one_store,
    max(store) AS other_store,
    min(amount) AS least_amount,
    max(amount) AS greatest_amount,
    count(amount) AS lines_with_amount,
    min(item) AS one_item,
    max(item) AS other_item
FROM ($lines) AS lines
GROUP BY basket_key
-- The count keeps this test from being moved before the grouping, which it would slow down.
HAVING CASE WHEN basket_key IS NOT NULL THEN count(*) END > 0
