-- One row per basket, with its items' numbers in ascending order, each once, and the money of each.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the smaller tables.
WITH numbered AS (
$lines
),
summed AS (
    SELECT basket_key, $least item_id, CAST(sum(amount) AS $money_type) AS amount
    FROM numbered
    GROUP BY basket_key, item_id
),
gathered AS (
    SELECT
        basket_key, $least
        list_filter(list_sort(list({'item_id': item_id, 'amount': amount})), lambda line: line.item_id > 0) AS lines
    FROM summed
    GROUP BY basket_key
)
SELECT
    basket_key, $of_basket
    list_transform(lines, lambda line: line.item_id) AS item_ids,
    list_transform(lines, lambda line: line.amount) AS amounts
FROM gathered
