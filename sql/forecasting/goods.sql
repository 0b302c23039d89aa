-- One row per spelling of a product, with the name under which it is followed: its category, its label, or itself.
WITH named AS (
    SELECT spelling, coalesce(category, label, item) AS good
    FROM $codes
    JOIN $names USING (item_id)
    LEFT JOIN ($categories) USING (item_id)
    WHERE NOT is_fee
)
SELECT spelling, good, CAST(dense_rank() OVER (ORDER BY good) AS INTEGER) AS good_id
FROM named
