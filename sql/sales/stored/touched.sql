-- One row per stored or added row of a basket that gains or loses a piece, and whether it counted, and counts now.
-- The conditions on slices let the scans pass over nearly all that is stored.
WITH changed AS (
    SELECT *, false AS was, true AS is_now FROM ($added)
    UNION ALL
    SELECT *, true, false FROM $stored WHERE $gone
)
SELECT * FROM changed
UNION ALL
SELECT *, true, true FROM $stored WHERE $near AND basket_key IN (SELECT basket_key FROM changed)
