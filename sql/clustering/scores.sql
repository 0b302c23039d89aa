-- One row per k that was tried.
SELECT CAST(k AS INTEGER) AS k, wss, bss, tss, 2 * wss AS within_variation, silhouette, is_chosen
FROM ($rows) AS sums
ORDER BY k
