-- One row per item and stratum of basket sizes: the stored count, corrected by the baskets that changed.
WITH terms AS (
    SELECT renumbering.item_id, stratum, count FROM $stored AS stored JOIN $renumbering AS renumbering ON old_id = stored.item_id
    UNION ALL
    SELECT unnest(item_ids), stratum, sign FROM $changed_baskets
)
SELECT item_id, stratum, CAST(sum(count) AS BIGINT) AS count
FROM terms
GROUP BY item_id, stratum
HAVING sum(count) > 0
