-- One row per line of these pieces that has one of these items.
SELECT basket_key, item_id
FROM (SELECT basket_key, unnest(spellings) AS spelling FROM $pieces)
JOIN (SELECT * FROM $codes WHERE item_id IN (SELECT item_id FROM $items)) USING (spelling)
