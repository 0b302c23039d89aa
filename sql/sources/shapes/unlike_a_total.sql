-- One row, if a one-hot column is ever present without any other, or absent beside one.
SELECT 1
FROM (SELECT CAST($present AS INTEGER[]) AS present FROM $table)
WHERE (present[$at] = 1) <> (list_sum(present) > present[$at])
LIMIT 1
