-- One row per item that has not sold in the last days. A quantile stands for the last day, in case any date is mistyped.
SELECT item
FROM $items
WHERE last_day <= (SELECT quantile_disc(last_day, 0.9) FROM $items) - $days
