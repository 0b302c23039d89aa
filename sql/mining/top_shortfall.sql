-- One row: how many groups have fewer rules than were asked for.
SELECT (SELECT count(*) FROM floors) - count(*) AS groups
FROM (SELECT 1 FROM strong_rules JOIN items ON item_id = moved_item GROUP BY group_key HAVING count(*) >= $top) AS enough
