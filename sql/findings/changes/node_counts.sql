-- One row per set of a level and unit that has it.
-- Joins as written: the bits may be a view, whose own joins must stay in their order.
SELECT item_ids, unit, count
FROM (SELECT node, unit, CAST(sum(bit_count(bits)) AS BIGINT) AS count FROM $bits GROUP BY node, unit)
JOIN $nodes USING (node)
