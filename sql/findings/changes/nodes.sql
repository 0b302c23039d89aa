-- One row per set of items that must be counted, or that is a prefix on the way to one.
WITH wanted AS (
    SELECT DISTINCT unnest([left_ids, item_ids]) AS item_ids FROM $rules
),
nodes AS (
    SELECT CAST(row_number() OVER () AS INTEGER) AS node, item_ids
    FROM (SELECT DISTINCT item_ids[1:k] AS item_ids FROM (SELECT item_ids, generate_subscripts(item_ids, 1) AS k FROM wanted))
)
SELECT nodes.node, nodes.item_ids, len(nodes.item_ids) AS length, nodes.item_ids[-1] AS item_id, prefix.node AS prefix
FROM nodes LEFT JOIN nodes AS prefix ON prefix.item_ids = nodes.item_ids[1:-2]
