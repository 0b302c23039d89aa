-- One row: how many lines there are, and how many of them are returns, or lack a basket key or an item.
SELECT
    CAST(sum(lines + keyless + returned) AS BIGINT) AS lines,
    CAST(sum(returned) AS BIGINT) AS returned,
    CAST(sum(keyless) AS BIGINT) AS keyless,
    CAST(sum(CASE WHEN item IS NULL THEN lines ELSE 0 END) AS BIGINT) AS without_item
FROM $spellings
