-- One row per item of each group, numbered from the one on the most lines, with its commonest label.
WITH labelled AS (
    SELECT group_key, item, tidy_label AS label, sum(lines) AS labelled_lines
    FROM $spellings
    WHERE item IS NOT NULL AND lines >= $min_lines
    GROUP BY group_key, item, tidy_label
),
ranked AS (
    SELECT
        group_key,
        item,
        label,
        CAST(sum(labelled_lines) OVER (PARTITION BY group_key, item) AS BIGINT) AS lines,
        row_number() OVER (
            PARTITION BY group_key, item ORDER BY label IS NULL OR labelled_lines = 0, labelled_lines DESC, label
        ) AS preference
    FROM labelled
)
SELECT
    CAST(row_number() OVER (ORDER BY lines DESC, item, group_key) AS INTEGER) AS item_id,
    group_key, item, label, lines, $is_fee AS is_fee
FROM ranked
WHERE preference = 1
