-- One row: whether any basket has an item on more than one line.
SELECT (SELECT sum(lines) FROM $item_names) > (SELECT sum(array_length(item_ids)) FROM $baskets) AS has_repeats
