-- One row per slice that stays, and holds a piece of a basket that gains or loses one, with how many of the new baskets.
WITH touched AS (
    SELECT basket_key, bool_or(is_new) AS is_new
    FROM (
        SELECT basket_key, true AS is_new FROM ($added)
        UNION ALL
        SELECT basket_key, false FROM $pieces SEMI JOIN $split USING (basket_key) WHERE $gone
    )
    GROUP BY basket_key
)
SELECT slice, count(*) FILTER (is_new) AS shared
FROM $pieces JOIN touched USING (basket_key)
WHERE NOT $gone
GROUP BY slice
