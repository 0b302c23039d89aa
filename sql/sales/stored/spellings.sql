-- One row per spelling, with its present number of lines. Those that have lost their last line are still here.
WITH changes AS (
    SELECT spelling, sum(change) AS change
    FROM (SELECT unnest(spellings) AS spelling, change FROM $touched WHERE change <> 0)
    GROUP BY spelling
),
all_spellings AS (
    SELECT * FROM $known
    UNION ALL
    SELECT * REPLACE (0 AS lines) FROM $added WHERE spelling > (SELECT max(spelling) FROM $known)
)
SELECT all_spellings.* REPLACE (CAST(lines + coalesce(change, 0) AS BIGINT) AS lines)
FROM all_spellings LEFT JOIN changes USING (spelling)
