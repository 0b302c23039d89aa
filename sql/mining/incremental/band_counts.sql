-- One row per item and band of basket sizes: the stored count, corrected by the baskets that changed.
WITH terms AS (
    SELECT renumbering.item_id, band, count FROM $stored AS stored JOIN $renumbering AS renumbering ON old_id = stored.item_id
    UNION ALL
    SELECT item_id, band, sign FROM $changed WHERE item_id > 0
)
SELECT item_id, band, CAST(sum(count) AS BIGINT) AS count
FROM terms
GROUP BY item_id, band
HAVING sum(count) > 0
