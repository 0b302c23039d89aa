-- One row per old or new piece of a basket that gains or loses a piece. `change` is 1 if it is added, -1 if it is
-- removed and 0 if it stays. The conditions on partitions let the scans skip nearly all that is stored.
WITH changed AS (
    SELECT *, false AS was_stored, true AS is_stored, 1 AS change FROM ($new)
    UNION ALL
    SELECT *, true, false, -1 FROM $old WHERE $is_removed
)
SELECT * FROM changed
UNION ALL
SELECT *, true, true, 0 FROM $old WHERE $may_overlap AND basket_key IN (SELECT basket_key FROM changed)
