-- One row per purchase line of a known customer in the last year, with its good and how many weeks ago it was.
SELECT customer, good_id, weeks_ago, $units AS units
FROM $lines AS lines
JOIN $goods AS goods USING (spelling)
JOIN $weeks AS weeks USING (day)
WHERE is_purchase AND basket_key IS NOT NULL AND customer IS NOT NULL
