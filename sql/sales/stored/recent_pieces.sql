-- One row per piece of a basket that has gained a piece after a given slice.
WITH recent AS NOT MATERIALIZED (
    SELECT basket_key, spellings FROM $pieces WHERE slice > $base
)
SELECT * FROM recent
UNION ALL
SELECT basket_key, spellings
FROM $pieces
WHERE slice <= $base AND basket_key IN (SELECT basket_key FROM $split SEMI JOIN recent USING (basket_key))
