-- One row per basket, with all the lines of its customer.
-- Joins as written: the baskets may be a stream of unknown size, which must pass the smaller table.
SELECT baskets.*, customer_lines
FROM $baskets AS baskets
LEFT JOIN $customer_lines AS customers ON customers.customer = baskets.customer AND customers.group_key = $group
