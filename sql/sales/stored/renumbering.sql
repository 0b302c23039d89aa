-- One row per item of the last run, with this run's number for it.
SELECT old.item_id AS old_id, names.item_id
FROM $old AS old JOIN $names AS names USING (group_key, item)
