-- One row per spelling as the new lines write it, with the number that it is stored under.
SELECT written.*, added.spelling AS code
FROM $new AS written
JOIN $added AS added ON added.item IS NOT DISTINCT FROM written.item AND added.group_key = written.group_key
    AND added.tidy_label IS NOT DISTINCT FROM written.tidy_label
    AND added.tidy_category IS NOT DISTINCT FROM written.tidy_category
