-- One row per way in which the new lines write an item, with the code to store it under. Those that are the same once
-- tidied share a code. It is the stored one, if there is one, and otherwise the next that is free.
-- Lines without an item get a code too, which keeps their baskets.
WITH matched AS (
    SELECT
        new.*,
        known.spelling AS known_code,
        sum(new.lines) OVER (PARTITION BY new.group_key, new.item, new.tidy_label, new.tidy_category) AS total_lines
    FROM $new AS new
    LEFT JOIN $known AS known ON known.item IS NOT DISTINCT FROM new.item AND known.group_key = new.group_key
        AND known.tidy_label IS NOT DISTINCT FROM new.tidy_label
        AND known.tidy_category IS NOT DISTINCT FROM new.tidy_category
)
SELECT
    * EXCLUDE (known_code, total_lines),
    CAST(coalesce(
        known_code,
        (SELECT coalesce(max(spelling), 0) FROM $known)
        + dense_rank() OVER (ORDER BY known_code NULLS FIRST, total_lines DESC, group_key, item, tidy_label, tidy_category)
    ) AS INTEGER) AS code
FROM matched
