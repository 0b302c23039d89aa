-- One row per node of the prefix tree that the antecedents' paths make. A basket is matched by walking down it.
WITH paths AS (
    SELECT DISTINCT path[1:length] AS path
    FROM (SELECT path, generate_subscripts(path, 1) AS length FROM $antecedents) AS lengths
),
nodes AS (
    SELECT CAST(row_number() OVER (ORDER BY path) AS INTEGER) AS node, path FROM paths
)
SELECT child.node, parent.node AS parent, child.path[-1] AS item_id, child.path
FROM nodes AS child
LEFT JOIN nodes AS parent ON parent.path = child.path[1:-2]
