-- One row per point that is kept.
SELECT id, position, features
FROM ids JOIN ($rows) AS kept ON position = ids.rowid
ORDER BY position
