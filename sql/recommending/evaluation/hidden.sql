-- One row per item of a held-out basket of two or more. One of each basket's, chosen by a hash, is hidden.
SELECT
    CAST(dense_rank() OVER (ORDER BY case_key) AS INTEGER) AS case_id,
    item,
    row_number() OVER (PARTITION BY case_key ORDER BY md5(CAST(case_key AS VARCHAR) || item)) = 1 AS is_hidden
FROM (SELECT * FROM $later QUALIFY count(*) OVER (PARTITION BY case_key) > 1)
