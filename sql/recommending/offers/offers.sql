-- One row per customer and offer, in order, with names in place of ids. The texts are looked up after the sort, in lists
-- of all of them by item id, so that the sort holds only small numbers.
WITH texts AS (
    SELECT
        list(item ORDER BY item_id) AS items,
        list(label ORDER BY item_id) AS labels,
        -- Items that share a name share a number.
        list(name_number ORDER BY item_id) AS name_numbers,
        list('Often bought by customers who buy ' || name || '.' ORDER BY item_id) AS taste_reasons,
        list(
            CASE WHEN trials > 1 THEN format('{:,} customers tried it in the last {} days.', trials, $period)
                ELSE 'Among the likeliest items that they have not bought.'
            END ORDER BY item_id
        ) AS general_reasons
    FROM (
        SELECT *, coalesce(label, item) AS name, min(item_id) OVER (PARTITION BY name) AS name_number
        FROM (SELECT unnest(range(1, max(item_id) + 1)) AS item_id FROM $names)
        LEFT JOIN $names USING (item_id)
        LEFT JOIN ($recent_trials) USING (item_id)
    )
)
SELECT
    customer,
    rank,
    (SELECT items FROM texts)[item_id] AS item,
    (SELECT labels FROM texts)[item_id] AS label,
    score,
    list_select((SELECT items FROM texts), CASE WHEN kind IS NULL THEN reason_ids ELSE [item_id] END) AS because,
    coalesce(kind, 'new') AS kind,
    CASE
        WHEN reason IS NOT NULL THEN reason
        WHEN reason_ids IS NULL THEN (SELECT general_reasons FROM texts)[item_id]
        WHEN (SELECT name_numbers FROM texts)[item_id] = (SELECT name_numbers FROM texts)[reason_ids[1]]
            THEN 'Often bought by customers who buy another product of this name.'
        ELSE (SELECT taste_reasons FROM texts)[reason_ids[1]]
    END AS reason
FROM (
    FROM $offers JOIN $customers USING (recipient_id) LEFT JOIN $rhythms USING (recipient_id, item_id)
    ORDER BY recipient_id, rank
)
