-- One row per customer and offer, in order, with names in place of ids. The texts are looked up after the sort, in lists
-- of all of them by item id, so that the sort holds only small numbers.
WITH texts AS (
    SELECT
        list(item ORDER BY item_id) AS items,
        list(label ORDER BY item_id) AS labels,
        list('Often bought by customers who buy ' || coalesce(label, item) || '.' ORDER BY item_id) AS taste_reasons
    FROM (SELECT unnest(range(1, max(item_id) + 1)) AS item_id FROM $names) LEFT JOIN $names USING (item_id)
)
SELECT
    customer,
    rank,
    (SELECT items FROM texts)[item_id] AS item,
    (SELECT labels FROM texts)[item_id] AS label,
    score,
    list_select((SELECT items FROM texts), CASE WHEN kind IS NULL THEN reason_ids ELSE [item_id] END) AS because,
    coalesce(kind, 'new') AS kind,
    coalesce(
        reason,
        (SELECT taste_reasons FROM texts)[reason_ids[1]],
        CASE WHEN score IS NULL THEN 'Among the likeliest that are left to offer.' ELSE 'Many customers are trying it.' END
    ) AS reason
FROM (
    FROM $offers JOIN $customers USING (recipient_id) LEFT JOIN $rhythms USING (recipient_id, item_id)
    ORDER BY recipient_id, rank
)
