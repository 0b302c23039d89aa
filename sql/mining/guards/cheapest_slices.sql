-- One row per prefix, in slices that have about as many candidates. The first have the shortest bitmaps.
WITH families AS (
    SELECT prefix_id, count(DISTINCT block) AS blocks, pow(count(*) / count(DISTINCT block), 2) AS candidates
    FROM $bitmaps
    GROUP BY prefix_id
)
SELECT
    prefix_id,
    CAST(floor(
        $slices * (sum(candidates) OVER (ORDER BY blocks, prefix_id) - candidates) / sum(candidates) OVER ()
    ) AS INTEGER) AS slice
FROM families
