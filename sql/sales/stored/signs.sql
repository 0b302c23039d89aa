-- One row: whether the pieces show any sign of a reused key, or of a basket's total that is repeated on its lines.
WITH reused AS (
    SELECT basket_key
    FROM $pieces
    WHERE basket_key IN (SELECT basket_key FROM $shared)
    GROUP BY basket_key
    HAVING $differ
)
SELECT EXISTS (SELECT 1 FROM reused) OR (SELECT $repeat FROM $pieces)
