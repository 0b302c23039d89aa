-- One row per item from $first to $last, and one that at least $min_count of its new buyers went on to try.
-- Joins as written: the visits stream past the purchases.
SELECT a.sequence_id, b.sibling, count(*) AS count
FROM $followed AS followed
JOIN (SELECT * FROM $firsts WHERE sequence_id BETWEEN $first AND $last) AS a ON a.visit_id = followed.visit_id
JOIN $firsts AS b ON b.visit_id = followed.later_id
GROUP BY a.sequence_id, b.sibling
HAVING count(*) >= $min_count
