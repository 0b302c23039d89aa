-- One row per item, with the label and the category that most of its lines have.
WITH counted AS (
    SELECT
        dimension.item,
        label,
        category,
        sum(lines) OVER (PARTITION BY dimension.item, label) AS label_lines,
        sum(lines) OVER (PARTITION BY dimension.item, category) AS category_lines
    FROM $dimension AS dimension JOIN $spellings ON spelling = code
),
commonest AS (
    SELECT
        item,
        arg_min(label, (-label_lines, label)) AS label,
        arg_min(category, (-category_lines, category)) AS category
    FROM counted
    GROUP BY item
)
SELECT
    item,
    label,
    category,
    baskets,
    $amount AS amount,
    first_day,
    last_day,
    $is_fee AS is_fee
FROM $totals JOIN commonest USING (item)
ORDER BY item
