-- One row per partition that stays but has a piece of a touched basket, with how many such pieces are of new baskets.
WITH touched AS (
    SELECT basket_key, bool_or(is_new) AS is_new
    FROM (
        SELECT basket_key, true AS is_new FROM ($new)
        UNION ALL
        SELECT basket_key, false FROM $old SEMI JOIN $split USING (basket_key) WHERE $is_removed
    )
    GROUP BY basket_key
)
SELECT partition_id, count(*) FILTER (is_new) AS shared_baskets
FROM $old JOIN touched USING (basket_key)
WHERE NOT $is_removed
GROUP BY partition_id
