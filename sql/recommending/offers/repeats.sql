-- One row per customer and item that they are likeliest to buy again. Its score is above 1, and so above any new item's.
SELECT
    case_id,
    item_id,
    row_number() OVER (PARTITION BY case_id ORDER BY habit * loyalty DESC, item_id) AS rank,
    1 + habit * loyalty AS score,
    [item_id] AS reasons
FROM $purchases JOIN $customers USING (customer) JOIN $items USING (item_id)
QUALIFY rank <= $top
