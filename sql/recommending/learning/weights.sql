-- One row per item and item that it speaks for or against. Beyond the items that were solved for, a link is worth half
-- its score, since a basket's other items often point the same way.
SELECT item_id, suggested, weight FROM ($solved)
UNION ALL
SELECT item_id, partner, CAST(score * $unit / 2 AS INTEGER) FROM $links WHERE greatest(item_id, partner) > $last
