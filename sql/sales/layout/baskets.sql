-- One row per basket, with its items' numbers in ascending order, each once.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the smaller tables.
WITH numbered AS (
$lines
),
gathered AS (
    SELECT basket_key, $least list_sort(list(item_id)) AS item_ids FROM numbered GROUP BY basket_key
)
SELECT basket_key, $of_basket list_filter(item_ids, lambda id, i: id > 0 AND id <> coalesce(item_ids[i + 1], 0)) AS item_ids
FROM gathered
