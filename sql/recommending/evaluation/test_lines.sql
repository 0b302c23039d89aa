-- One row per item of a held-out basket of two or more. One item of each basket, chosen by a hash, is hidden.
SELECT
    CAST(dense_rank() OVER (ORDER BY recipient_key) AS INTEGER) AS recipient_id,
    item,
    row_number() OVER (PARTITION BY recipient_key ORDER BY md5(CAST(recipient_key AS VARCHAR) || item)) = 1 AS is_hidden
FROM (SELECT * FROM $held_out QUALIFY count(*) OVER (PARTITION BY recipient_key) > 1)
