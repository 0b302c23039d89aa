-- One row per spelling, with its present number of lines. Those that have lost their last line are still here.
WITH changes AS (
    SELECT spelling, sum(change) AS change
    FROM (SELECT unnest(spellings) AS spelling, if(is_now, 1, -1) AS change FROM $touched WHERE was <> is_now)
    GROUP BY spelling
),
every AS (
    SELECT * FROM $known
    UNION ALL
    SELECT * REPLACE (0 AS lines) FROM $added WHERE spelling > (SELECT max(spelling) FROM $known)
)
SELECT every.* REPLACE (CAST(lines + coalesce(change, 0) AS BIGINT) AS lines)
FROM every LEFT JOIN changes USING (spelling)
