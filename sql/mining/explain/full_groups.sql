-- One row: how many groups have as many rules as were asked for.
SELECT count(*) AS groups
FROM (SELECT 1 FROM $strong_rules JOIN $items ON item_id = moved_item GROUP BY group_key HAVING count(*) >= $top) AS enough
