-- One row per line of the items that are asked for, with its money.
-- Joins as written: the lines must stream past the items' codes.
SELECT basket_key AS basket, item_id, amount
FROM ($lines) JOIN (SELECT * FROM $codes WHERE item_id IN ($item_ids)) USING (spelling)
