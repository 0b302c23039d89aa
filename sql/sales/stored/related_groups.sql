-- One row: a checksum of which groups of the hierarchy lie above one another.
SELECT sum(hash(hash(one, other)))
FROM (SELECT DISTINCT a.item_group AS one, b.item_group AS other FROM $hierarchy AS a JOIN $hierarchy AS b USING (item))
