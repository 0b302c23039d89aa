-- One row per piece of a basket that has gained a piece after a given partition.
WITH recent AS NOT MATERIALIZED (
    SELECT basket_key, spellings FROM $pieces WHERE partition_id > $after
)
SELECT * FROM recent
UNION ALL
SELECT basket_key, spellings
FROM $pieces
WHERE partition_id <= $after AND basket_key IN (SELECT basket_key FROM $split SEMI JOIN recent USING (basket_key))
