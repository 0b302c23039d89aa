-- One row per way in which the new lines write an item, its label and its category. Text is tidied here, once.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the partitions' ids.
SELECT
    $written,
    $group AS group_key,
    $item AS item,
    CAST($label AS VARCHAR) AS tidy_label,
    CAST($category AS VARCHAR) AS tidy_category,
    count(*) AS lines
FROM $lines
GROUP BY $written
