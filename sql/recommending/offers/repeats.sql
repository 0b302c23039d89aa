-- One row per customer and item that they are likeliest to buy again. Its score is above 1, and so above any new item's.
SELECT
    recipient_id,
    item_id,
    row_number() OVER (PARTITION BY recipient_id ORDER BY long_term_count * repeat_factor DESC, item_id) AS rank,
    1 + long_term_count * repeat_factor AS score,
    [item_id] AS reason_ids
FROM $histories SEMI JOIN $customers USING (recipient_id) JOIN $items USING (item_id)
QUALIFY rank <= $top
