-- One row per recipient and best seller that they must not be offered, since they have it. No list can reach further down
-- than its length plus all that its recipient has, so the scorer is not told of their other items.
-- Joins as written: the recipients' items must stream past the smaller tables.
SELECT recipient_id, item_id, preference
FROM $owned
JOIN $items USING (item_id)
JOIN (SELECT recipient_id, count(*) AS item_count FROM $owned GROUP BY recipient_id) USING (recipient_id)
WHERE $only_new AND fallback_rank <= item_count + $top
