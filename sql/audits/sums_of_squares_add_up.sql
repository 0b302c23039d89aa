-- One row per k whose WSS and BSS do not make its TSS, or whose WSS is not that of the stored labels.
-- A centroid is rounded to a double, which matters when large values lie close together; `slack` allows for that.
WITH allowed AS (
    SELECT 1e-15 * max(abs(scaled_value)) * sqrt(count(DISTINCT feature) * $rows) AS slack FROM $centroids
)
SELECT k, wss, bss, tss
FROM $scores, allowed
WHERE (abs(wss + bss - tss) <= 1e-9 * tss + 4 * slack * (sqrt(tss) + slack)) IS NOT TRUE
   OR (is_chosen AND abs(wss - (SELECT sum(distance * distance) FROM $labels)) > 1e-9 * tss)
