-- Level $k: one row per frequent sequence of $k items. The ids follow the suffixes, so a range of them has few.
SELECT
    CAST(row_number() OVER (ORDER BY found.suffix_id, found.prefix_id, found.starts_step) AS INTEGER) AS sequence_id,
    found.prefix_id,
    found.suffix_id,
    -- Its number among those with the same prefix, which is small enough to address an array.
    CAST(row_number() OVER (PARTITION BY found.prefix_id ORDER BY found.suffix_id, found.starts_step) AS INTEGER) AS sibling,
    -- Whether the last item is a step of its own.
    found.starts_step,
    found.group_id,
    prefix.min_count,
    found.count,
    -- The customers who show its suffix, and those who show all its steps but the last.
    suffix.count AS suffix_count,
    CASE WHEN found.starts_step THEN prefix.count ELSE prefix.earlier_count END AS earlier_count,
    -- The last item and the number of its step, and then the same for each item: item_1, step_1 and so on.
    suffix.item_id,
    CAST(prefix.step + CAST(found.starts_step AS SMALLINT) AS SMALLINT) AS step,
    $earlier,
    suffix.item_id AS $new_item,
    CAST(prefix.step + CAST(found.starts_step AS SMALLINT) AS SMALLINT) AS $new_step
FROM $found AS found
JOIN $level AS prefix ON prefix.sequence_id = found.prefix_id
JOIN $level AS suffix ON suffix.sequence_id = found.suffix_id
