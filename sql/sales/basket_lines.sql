-- One row per line of a basket that has an item, with its money and its customer.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the codes.
SELECT $basket AS basket, item_id, $amount AS amount, $customer AS customer
FROM $lines AS lines JOIN $codes USING (spelling)
$basket_join
$customer_join
WHERE lines.basket_key IS NOT NULL
