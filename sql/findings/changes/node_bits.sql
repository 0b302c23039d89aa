-- One row per set of a level and run of baskets in which some hold it.
-- Joins as written: a run must meet the few wanted sets before all of its other items.
SELECT nodes.node, smaller.unit, smaller.word, smaller.bits & words.bits AS bits
FROM $smaller AS smaller
JOIN (SELECT * FROM $nodes WHERE length = $k) AS nodes ON nodes.prefix = smaller.node
JOIN $words AS words ON words.item_id = nodes.item_id AND words.unit = smaller.unit AND words.word = smaller.word
WHERE smaller.bits & words.bits <> 0
