-- One row per prefix, with its slice. The slices have about equal numbers of candidates, and the first have the
-- shortest bitmaps, so are the cheapest to mine.
WITH prefixes AS (
    SELECT prefix_id, count(DISTINCT block) AS blocks, pow(count(*) / count(DISTINCT block), 2) AS candidates
    FROM $bitmaps
    GROUP BY prefix_id
)
SELECT
    prefix_id,
    CAST(floor(
        $slices * (sum(candidates) OVER (ORDER BY blocks, prefix_id) - candidates) / sum(candidates) OVER ()
    ) AS INTEGER) AS slice
FROM prefixes
