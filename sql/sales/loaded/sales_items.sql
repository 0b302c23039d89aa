-- One row per item, with the label and the category that most of its lines have.
WITH spelt AS (
    SELECT
        facts.item,
        label,
        category,
        sum(lines) OVER (PARTITION BY facts.item, label) AS label_lines,
        sum(lines) OVER (PARTITION BY facts.item, category) AS category_lines
    FROM $facts AS facts JOIN $spellings ON spelling = code
),
named AS (
    SELECT
        item,
        arg_min(label, (-label_lines, label)) AS label,
        arg_min(category, (-category_lines, category)) AS category
    FROM spelt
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
    regexp_full_match(lower(coalesce(label, item)), $fee) AS is_fee
FROM $totals JOIN named USING (item)
ORDER BY item
