-- One row per basket that has lines in several files, by a hash of its key.
SELECT code
FROM (SELECT hash($parts) AS code, $file AS file FROM ($rows) AS source) AS keyed
GROUP BY code
HAVING min(file) < max(file)
