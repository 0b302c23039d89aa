-- One row: how many pairs would be tried by joining the first matches to the branches first, and to the lines first.
SELECT
    (
        SELECT coalesce(sum(matches * branches), 0)
        FROM (SELECT node, count(*) AS matches FROM $matches GROUP BY node) AS by_node
        JOIN (SELECT prefix, count(*) AS branches FROM $branches GROUP BY prefix) AS by_prefix ON prefix = node
    ) AS with_branches_first,
    (
        SELECT coalesce(sum(size * (size - 1)), 0) / 2
        FROM (SELECT count(*) AS size FROM $lines GROUP BY $split_by basket) AS sizes
    ) AS with_lines_first
