-- One row: about how many pairs the promising buckets could hold.
SELECT coalesce(sum(first_item / $buckets), 0) AS pairs
FROM $promising
