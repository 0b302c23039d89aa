-- One row per way in which the source wrote an item, its label and its category. Text is tidied here, once.
WITH counted AS (
    SELECT
        spelling,
        label,
        category,
        count(basket_key) AS lines,
        count(*) - count(basket_key) - $returned AS keyless,
        $returned AS returned
    FROM $lines
    GROUP BY spelling, label, category
)
SELECT
    spelling,
    $group AS group_key,
    $item AS item,
    $label AS tidy_label,
    $category AS tidy_category,
    lines,
    keyless,
    returned
FROM counted
$dictionary_join
