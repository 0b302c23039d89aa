-- One row per k that was tried.
SELECT k, wss, bss, tss, 2 * wss AS within_variation, silhouette, is_chosen
FROM ($sums) AS sums
ORDER BY k
