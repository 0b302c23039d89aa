-- One row per spelling that some stored line has, with the items that it stands for in this run.
SELECT spelling, coalesce(item_ids, []) AS item_ids
FROM $spellings
LEFT JOIN (SELECT spelling, list(item_id) AS item_ids FROM $codes GROUP BY spelling) AS codes USING (spelling)
WHERE lines > 0
