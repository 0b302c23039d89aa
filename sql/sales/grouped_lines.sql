-- One row per line, with its group folded into both its basket's key and its item.
SELECT
    CASE WHEN basket_key IS NOT NULL THEN {'group_key': group_key, 'value': basket_key} END AS basket_key,
    {'group_key': group_key, 'value': spelling} AS spelling,
    $other_columns
FROM (
$lines
) AS ungrouped
