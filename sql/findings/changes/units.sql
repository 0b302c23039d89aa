-- One row per customer and sample. A customer is the same `unit` in all the samples of a comparison. A sample's baskets
-- with no customer of their own are counted together, under a unit below 0. `part` numbers each unit and sample.
WITH present AS (
    SELECT DISTINCT sample_id, customer FROM $baskets
),
numbered AS (
    SELECT
        sample_id,
        customer,
        CASE
            WHEN $known_customer IS NULL THEN -sample_id
            ELSE CAST(dense_rank() OVER (ORDER BY comparison, customer) AS INTEGER)
        END AS unit
    FROM present JOIN $samples USING (sample_id)
)
SELECT *, CAST(dense_rank() OVER (ORDER BY unit, sample_id) AS INTEGER) AS part
FROM numbered
