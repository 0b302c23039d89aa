-- One row per itemset and subset whose counts must be multiplied: a rule's items with each of its sides, and each of
-- those three with itself.
SELECT DISTINCT
    unnest([whole_id, whole_id, whole_id, left_id, right_id]) AS whole_id,
    unnest([left_id, right_id, whole_id, left_id, right_id]) AS part_id
FROM $rules
