-- One row per tidied spelling of the new lines, with its number. One that is not known yet gets the next.
-- Lines without an item have spellings too, which keeps their baskets.
WITH tidied AS (
    SELECT group_key, item, tidy_label, tidy_category, CAST(sum(lines) AS BIGINT) AS lines
    FROM $new
    GROUP BY ALL
),
matched AS (
    SELECT known.spelling AS known_as, tidied.*
    FROM tidied
    LEFT JOIN $known AS known ON known.item IS NOT DISTINCT FROM tidied.item AND known.group_key = tidied.group_key
        AND known.tidy_label IS NOT DISTINCT FROM tidied.tidy_label
        AND known.tidy_category IS NOT DISTINCT FROM tidied.tidy_category
)
SELECT
    CAST(coalesce(
        known_as,
        (SELECT coalesce(max(spelling), 0) FROM $known) + row_number() OVER (ORDER BY known_as NULLS FIRST, lines DESC)
    ) AS INTEGER) AS spelling,
    * EXCLUDE (known_as)
FROM matched
