-- One row per item that has a value in the column of --across or --within: its commonest.
WITH counted AS (
    $counted
)
SELECT item_id, first(tidy ORDER BY lines DESC, tidy) AS category
FROM (SELECT item_id, $text AS tidy, sum(lines) AS lines FROM counted JOIN $codes USING (spelling) GROUP BY ALL)
WHERE tidy IS NOT NULL
GROUP BY item_id
