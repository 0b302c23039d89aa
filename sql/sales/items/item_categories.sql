-- One row per item that has a category on some line: its commonest.
WITH counted AS (
    SELECT item_id, tidy_category AS category, sum(lines) AS lines
    FROM $spellings JOIN $codes USING (spelling)
    WHERE tidy_category IS NOT NULL AND lines > 0
    GROUP BY item_id, tidy_category
)
SELECT item_id, first(category ORDER BY lines DESC, category) AS category
FROM counted
GROUP BY item_id
