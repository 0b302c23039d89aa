-- One row per item, with the number of these baskets that hold it.
SELECT item_id, count(*) AS count
FROM (SELECT unnest(item_ids) AS item_id FROM $baskets) AS basket_items
GROUP BY item_id
