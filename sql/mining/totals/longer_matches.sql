-- One row per basket and node of a later level that it holds. Each branch from a matched node is looked for in the basket.
SELECT $carried $value item_ids, next_node AS node
FROM (
    SELECT $entry placed.*
    FROM (
        SELECT matches.*, branches.node AS next_node, is_new, list_position(item_ids, branches.item_id) AS place
        FROM (
$matches
        ) AS matches
        JOIN $branches AS branches ON branches.prefix = matches.node
    ) AS placed
    WHERE place IS NOT NULL
) AS found
