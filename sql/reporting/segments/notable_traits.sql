-- One row for each of a segment's few traits from --profile that are commoner than chance explains, surest first.
-- The risk of showing any false one is shared between all that were looked at. The test is exact, as counts can be small.
WITH notable AS (
    SELECT * FROM ($tested) QUALIFY at_least <= $risk / count(*) OVER ()
)
SELECT name, attribute, value, notable.share, overall_share, "index", cluster
FROM notable JOIN $segments USING (cluster)
QUALIFY row_number() OVER (PARTITION BY cluster ORDER BY at_least, "index" DESC, attribute, value) <= $per_segment
ORDER BY cluster, at_least, "index" DESC, attribute, value
