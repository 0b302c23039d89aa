-- One row, if some group that has not settled has a threshold between those of two shares.
SELECT 1
FROM $ranges
WHERE greatest(floor, ceil(ceiling * $high)) - greatest(floor, ceil(ceiling * $low)) > 1
  AND NOT EXISTS (SELECT 1 FROM $settled AS settled WHERE settled.group_key = $ranges.group_key)
LIMIT 1
