-- One row per way in which the source wrote an item and its label. Text is tidied here, once, not on every line.
SELECT
    spelling,
    $group AS group_key,
    $item AS item,
    $label AS tidy_label,
    count(basket_key) AS lines,
    count(*) - count(basket_key) - $returned AS keyless,
    $returned AS returned
FROM $lines
GROUP BY spelling, label
