-- One row per item, numbered from the one on the most lines, with its commonest label.
WITH labelled AS (
    SELECT item, tidy_label AS label, sum(lines) AS lines
    FROM spellings
    WHERE item IS NOT NULL AND lines > 0
    GROUP BY item, tidy_label
),
ranked AS (
    SELECT
        item,
        label,
        sum(lines) OVER (PARTITION BY item) AS lines,
        row_number() OVER (PARTITION BY item ORDER BY label IS NULL, lines DESC, label) AS preference
    FROM labelled
)
SELECT CAST(row_number() OVER (ORDER BY lines DESC, item) AS INTEGER) AS item_id, item, label
FROM ranked
WHERE preference = 1
