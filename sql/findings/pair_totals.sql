-- One row per pair that some basket holds, with the money spent on the two in those baskets, and their customers.
-- Joins as written: a basket's lines must meet each other before the pairs, of which an item may have thousands.
WITH met AS (
    SELECT a.item_id AS prefix_id, b.item_id, a.amount + b.amount AS amount, a.customer
    FROM $paid AS a JOIN $paid AS b ON a.basket = b.basket AND b.item_id < a.item_id
)
SELECT prefix_id, item_id, $revenue AS revenue, $customers AS customers
FROM met SEMI JOIN $pairs USING (prefix_id, item_id)
GROUP BY prefix_id, item_id
